using System;
using System.Runtime.InteropServices;
using static Arbolet.Native;

namespace Arbolet
{
    /// <summary>Unity ML-Agents' <c>RandomNormal</c>. One thread uses it at a time.</summary>
    public sealed unsafe class RandomNormal
    {
        private arbolet_random_normal state;

        /// <summary>The stream that ML-Agents has for these arguments.</summary>
        public RandomNormal(int seed, float mean = 0, float stddev = 1)
        {
            fixed (arbolet_random_normal* generator = &state) arbolet_random_normal_seed(generator, seed, mean, stddev).Check();
        }

        /// <summary>The next normal.</summary>
        public double NextDouble()
        {
            double value;
            fixed (arbolet_random_normal* generator = &state) arbolet_random_normal_next(generator, &value).Check();
            return value;
        }

        /// <summary>Fills <paramref name="values"/> with the next normals.</summary>
        public void Fill(Span<float> values)
        {
            nuint length = (nuint)values.Length;
            fixed (arbolet_random_normal* generator = &state)
            fixed (float* start = &MemoryMarshal.GetReference(values))
            {
                var tensor = new arbolet_tensor
                {
                    value_type = (int)arbolet_type.F32,
                    data = start,
                    len = length,
                    shape = &length,
                    rank = 1,
                };
                arbolet_random_normal_fill_tensor(generator, &tensor).Check();
            }
        }

        /// <summary>The generator's state.</summary>
        public byte[] SaveState() => State.Save(state);

        /// <summary>Goes on from a saved state.</summary>
        public void RestoreState(byte[] state) => this.state = State.Restore<arbolet_random_normal>(state);
    }
}
