using System;

namespace Arbolet
{
    /// <summary>Values, where they lie, and the shape of the dense tensor.</summary>
    public sealed class SparseTensor<T>
    {
        /// <summary>Keeps the arrays, which <c>TensorOps.SparseToDense</c> checks.</summary>
        public SparseTensor(long[] indices, T[] values, int[] shape)
        {
            Indices = indices ?? throw new ArgumentNullException(nameof(indices));
            Values = values ?? throw new ArgumentNullException(nameof(values));
            Shape = shape ?? throw new ArgumentNullException(nameof(shape));
        }

        /// <summary>A row of coordinates for each value.</summary>
        public long[] Indices { get; }

        /// <summary>The value of each entry.</summary>
        public T[] Values { get; }

        /// <summary>The size of each dimension of the dense tensor.</summary>
        public int[] Shape { get; }
    }
}
