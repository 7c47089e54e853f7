using System;
using static Arbolet.Native;

namespace Arbolet
{
    /// <summary>
    /// A generator that chooses among weighted actions, and never one that has no weight. One
    /// thread uses it at a time.
    /// </summary>
    public abstract unsafe class Sampler
    {
        private protected Sampler() { }

        /// <summary>Chooses an index from cumulative weights, which need not end at 1.</summary>
        public int Sample(ReadOnlySpan<float> cmf)
        {
            nuint choice;
            fixed (float* start = &cmf.Start()) Sample(start, (nuint)cmf.Length, &choice).Check();
            return (int)choice;
        }

        /// <summary>Chooses among the first <paramref name="branchSize"/> cumulative weights.</summary>
        public int Sample(float[] cmf, int branchSize) => Sample(new ReadOnlySpan<float>(cmf, 0, branchSize));

        /// <summary>Chooses an action in each branch of each row.</summary>
        /// <param name="logits">The rows, each of which is every branch's logits end to end.</param>
        /// <param name="branches">The number of choices in each branch.</param>
        /// <param name="allowed">For each logit, whether its action may be chosen. By default all may.</param>
        public int[] SampleLogits(ReadOnlySpan<float> logits, int[] branches, ReadOnlySpan<bool> allowed = default)
        {
            nuint[] sizes = Sizes(branches, nameof(branches));
            long rowLength = 0;
            foreach (int size in branches) rowLength += size;
            var actions = new nuint[logits.Length / Math.Max(rowLength, 1) * branches.Length];
            fixed (float* values = &logits.Start())
            fixed (bool* mask = &allowed.Start())
            fixed (nuint* sizesStart = sizes, actionsStart = actions)
            {
                var native = new arbolet_logits
                {
                    values = values,
                    n_values = (nuint)logits.Length,
                    branches = sizesStart,
                    n_branches = (nuint)sizes.Length,
                    allowed = mask,
                    n_allowed = (nuint)allowed.Length,
                };
                SampleLogits(&native, actionsStart, (nuint)actions.Length).Check();
            }
            return Ints(actions);
        }

        private protected abstract Status Sample(float* cumulative, nuint length, nuint* choice);

        private protected abstract Status SampleLogits(arbolet_logits* logits, nuint* actions, nuint length);
    }
}
