using System;
using System.Runtime.InteropServices;
using static Arbolet.Native;

namespace Arbolet
{
    /// <summary>
    /// The fast, counter-based generator. Each value depends on the seed, the stream and the
    /// position, and on nothing else.
    /// </summary>
    public sealed unsafe class Philox : Sampler
    {
        private arbolet_philox state;

        /// <summary>The start of a stream.</summary>
        public Philox(ulong seed, ulong stream = 0) => state = new arbolet_philox { seed = seed, stream = stream };

        /// <summary>The key.</summary>
        public ulong Seed => state.seed;

        /// <summary>Tells apart the users of one seed, such as agents.</summary>
        public ulong Stream => state.stream;

        /// <summary>The number of the next value. Set it to seek.</summary>
        public ulong Position { get => state.position; set => state.position = value; }

        /// <summary>Fills <paramref name="values"/> with the next normals.</summary>
        public void FillNormal(Span<float> values, float mean = 0, float stddev = 1)
        {
            fixed (arbolet_philox* generator = &state)
            fixed (float* start = &MemoryMarshal.GetReference(values))
            {
                arbolet_philox_normals_f32(generator, mean, stddev, start, (nuint)values.Length).Check();
            }
        }

        /// <summary>The same with doubles, which are a sequence of their own.</summary>
        public void FillNormal(Span<double> values, double mean = 0, double stddev = 1)
        {
            fixed (arbolet_philox* generator = &state)
            fixed (double* start = &MemoryMarshal.GetReference(values))
            {
                arbolet_philox_normals_f64(generator, mean, stddev, start, (nuint)values.Length).Check();
            }
        }

        /// <summary>The next uniform word.</summary>
        public uint NextUInt32()
        {
            uint word;
            fixed (arbolet_philox* generator = &state) arbolet_philox_words(generator, &word, 1).Check();
            return word;
        }

        private protected override Status Sample(float* cumulative, nuint length, nuint* choice)
        {
            fixed (arbolet_philox* generator = &state) return arbolet_philox_sample(generator, cumulative, length, choice);
        }

        private protected override Status SampleLogits(arbolet_logits* logits, nuint* actions, nuint length)
        {
            fixed (arbolet_philox* generator = &state) return arbolet_philox_sample_logits(generator, logits, actions, length);
        }
    }
}
