using static Arbolet.Native;

namespace Arbolet
{
    /// <summary>The stream of a seeded <see cref="System.Random"/>, with a state that can be saved.</summary>
    public unsafe class SystemRandom : Sampler
    {
        private arbolet_system_random state;

        /// <summary>The stream of <c>new Random(seed)</c>.</summary>
        public SystemRandom(int seed)
        {
            fixed (arbolet_system_random* generator = &state) arbolet_system_random_seed(generator, seed).Check();
        }

        /// <summary>A number from 0 up to, but not including, <see cref="int.MaxValue"/>.</summary>
        public int Next()
        {
            int value;
            fixed (arbolet_system_random* generator = &state) arbolet_system_random_next(generator, &value).Check();
            return value;
        }

        /// <summary>A number that is at least 0 and below 1.</summary>
        public double NextDouble()
        {
            double value;
            fixed (arbolet_system_random* generator = &state) arbolet_system_random_next_double(generator, &value).Check();
            return value;
        }

        /// <summary>The generator's state.</summary>
        public byte[] SaveState() => State.Save(state);

        /// <summary>Goes on from a saved state.</summary>
        public void RestoreState(byte[] state) => this.state = State.Restore<arbolet_system_random>(state);

        private protected sealed override Status Sample(float* cumulative, nuint length, nuint* choice)
        {
            fixed (arbolet_system_random* generator = &state)
            {
                return arbolet_system_random_sample(generator, cumulative, length, choice);
            }
        }

        private protected sealed override Status SampleLogits(arbolet_logits* logits, nuint* actions, nuint length)
        {
            fixed (arbolet_system_random* generator = &state)
            {
                return arbolet_system_random_sample_logits(generator, logits, actions, length);
            }
        }
    }

    /// <summary>Unity ML-Agents' <c>Multinomial</c>.</summary>
    public sealed class Multinomial : SystemRandom
    {
        /// <summary>The stream that ML-Agents has for this seed.</summary>
        public Multinomial(int seed) : base(seed) { }
    }
}
