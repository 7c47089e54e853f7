using System;
using System.Collections.Generic;

namespace Arbolet
{
    /// <summary>Elements in row-major order, and their shape.</summary>
    public sealed class Tensor<T>
    {
        /// <summary>A tensor of zeros. A scalar's shape is empty.</summary>
        public Tensor(params int[] shape) : this(new T[LengthOf(shape)], shape) { }

        /// <summary>A tensor over <paramref name="data"/>, which is not copied.</summary>
        public Tensor(T[] data, int[] shape)
        {
            Data = data ?? throw new ArgumentNullException(nameof(data));
            Sizes = Native.Sizes(shape, nameof(shape));
            Shape = Native.Ints(Sizes);
            if (data.Length != LengthOf(shape))
            {
                throw new ArgumentException($"The shape needs {LengthOf(shape)} elements, not {data.Length}.", nameof(data));
            }
        }

        /// <summary>The elements.</summary>
        public T[] Data { get; }

        /// <summary>The size of each dimension.</summary>
        public IReadOnlyList<int> Shape { get; }

        /// <summary>The number of elements.</summary>
        public int Length => Data.Length;

        /// <summary>Whether any dimension is 0. A scalar is not empty.</summary>
        public bool IsEmpty => Data.Length == 0;

        internal nuint[] Sizes { get; }

        /// <summary>An element, by its position in row-major order.</summary>
        public ref T this[int position] => ref Data[position];

        /// <summary>The native view of this shape over pinned memory.</summary>
        internal unsafe arbolet_tensor View(arbolet_type type, void* data, nuint* sizes) => new()
        {
            value_type = (int)type,
            data = data,
            len = (nuint)Length,
            shape = sizes,
            rank = (nuint)Sizes.Length,
        };

        private static unsafe int LengthOf(int[] shape)
        {
            nuint length;
            fixed (nuint* sizes = Native.Sizes(shape, nameof(shape)))
            {
                Native.arbolet_shape_len(sizes, (nuint)shape.Length, &length).Check();
            }
            return checked((int)length);
        }
    }
}
