using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Arbolet
{
    /// <summary>Owns a native model, and frees it once it is disposed and no call uses it.</summary>
    internal sealed unsafe class ModelHandle : SafeHandle
    {
        private volatile bool disposed;

        internal ModelHandle(arbolet_model* model) : base(IntPtr.Zero, ownsHandle: true) => SetHandle((IntPtr)model);

        public override bool IsInvalid => handle == IntPtr.Zero;

        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        internal Lease Borrow()
        {
            // Overlapping calls could otherwise keep a disposed model open for ever.
            if (disposed) throw new ObjectDisposedException(nameof(Model));
            bool added = false;
            DangerousAddRef(ref added);
            return new Lease(this);
        }

        protected override void Dispose(bool disposing)
        {
            disposed = true;
            base.Dispose(disposing);
        }

        protected override bool ReleaseHandle()
        {
            Native.arbolet_model_free((arbolet_model*)handle);
            return true;
        }

        /// <summary>Keeps the model alive for one call.</summary>
        internal readonly ref struct Lease
        {
            private readonly ModelHandle owner;

            internal Lease(ModelHandle owner) => this.owner = owner;

            internal arbolet_model* Pointer => (arbolet_model*)owner.handle;

            internal void Dispose() => owner.DangerousRelease();
        }
    }
}
