using System;

namespace Arbolet
{
    /// <summary>A native generator as bytes.</summary>
    internal static unsafe class State
    {
        internal static byte[] Save<T>(T generator) where T : unmanaged => new Span<byte>(&generator, sizeof(T)).ToArray();

        internal static T Restore<T>(byte[] state) where T : unmanaged
        {
            if (state?.Length != sizeof(T))
            {
                throw new ArgumentException($"A saved state has {sizeof(T)} bytes.", nameof(state));
            }
            fixed (byte* start = state) return *(T*)start;
        }
    }
}
