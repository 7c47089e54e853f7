using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Arbolet
{
    /// <summary>An array or a span of floats or doubles, each of which converts to this.</summary>
    public readonly ref struct Values
    {
        // Doubles are held as pairs of floats, so that one field serves both.
        internal readonly ReadOnlySpan<float> Floats;
        internal readonly arbolet_type Type;

        private Values(ReadOnlySpan<float> floats, arbolet_type type)
        {
            Floats = floats;
            Type = type;
        }

        internal int Length => Type == arbolet_type.F32 ? Floats.Length : Floats.Length / 2;

        /// <summary>Borrows the floats.</summary>
        public static implicit operator Values(ReadOnlySpan<float> values) => new(values, arbolet_type.F32);

        /// <summary>Borrows the floats.</summary>
        public static implicit operator Values(Span<float> values) => (ReadOnlySpan<float>)values;

        /// <summary>Borrows the floats.</summary>
        public static implicit operator Values(float[] values) => new ReadOnlySpan<float>(values);

        /// <summary>Borrows the doubles.</summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public static implicit operator Values(ReadOnlySpan<double> values) =>
            new(MemoryMarshal.Cast<double, float>(values), arbolet_type.F64);

        /// <summary>Borrows the doubles.</summary>
        public static implicit operator Values(Span<double> values) => (ReadOnlySpan<double>)values;

        /// <summary>Borrows the doubles.</summary>
        public static implicit operator Values(double[] values) => new ReadOnlySpan<double>(values);
    }
}
