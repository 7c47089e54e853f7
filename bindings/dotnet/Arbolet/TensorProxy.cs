using System;

namespace Arbolet
{
    /// <summary>Unity ML-Agents' named tensor, with its field names.</summary>
    public sealed class TensorProxy
    {
        /// <summary>What a tensor's values stand for.</summary>
        public enum TensorType
        {
            /// <summary>Whole numbers.</summary>
            Integer,

            /// <summary>Real numbers.</summary>
            FloatingPoint,
        }

        /// <summary>The tensor's name in its model.</summary>
        public string? name;

        /// <summary>What its values stand for.</summary>
        public TensorType valueType;

        /// <summary>The shape that its model declares.</summary>
        public long[]? shape;

        /// <summary>Its values, once it has any.</summary>
        public Tensor<float>? data;
    }

    /// <summary>Unity ML-Agents' helpers for a <see cref="TensorProxy"/>.</summary>
    public static class TensorUtils
    {
        /// <summary>Fills the tensor with the generator's next normals, in row-major order.</summary>
        /// <exception cref="NotImplementedException">The tensor holds integers.</exception>
        /// <exception cref="ArgumentNullException">The tensor has no data.</exception>
        public static void FillTensorWithRandomNormal(TensorProxy tensorProxy, RandomNormal randomNormal)
        {
            if (tensorProxy.valueType != TensorProxy.TensorType.FloatingPoint)
            {
                throw new NotImplementedException("Only a floating-point tensor can hold normals.");
            }
            var tensor = tensorProxy.data ?? throw new ArgumentNullException(nameof(tensorProxy), "The tensor has no data.");
            randomNormal.Fill(tensor.Data);
        }
    }
}
