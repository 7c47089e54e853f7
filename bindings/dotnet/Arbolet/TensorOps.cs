using System;
using System.Linq;
using static Arbolet.Native;

namespace Arbolet
{
    /// <summary>Operations on tensors of numbers, truth values and strings.</summary>
    public static unsafe class TensorOps
    {
        /// <summary>
        /// The coordinates of the nonzero elements as [count, rank], as from <c>numpy.argwhere</c>.
        /// NaN and subnormals are nonzero, and -0.0 is not.
        /// </summary>
        public static Tensor<long> Nonzero<T>(Tensor<T> tensor) where T : unmanaged =>
            new(Nonzero(tensor, arbolet_index_form.Rows, out int count), new[] { count, tensor.Shape.Count });

        /// <summary>The same coordinates as a part for each axis, as from <c>numpy.nonzero</c>.</summary>
        public static ReadOnlyMemory<long>[] NonzeroTuple<T>(Tensor<T> tensor) where T : unmanaged
        {
            long[] indices = Nonzero(tensor, arbolet_index_form.Tuple, out int count);
            return tensor.Shape.Select((_, axis) => new ReadOnlyMemory<long>(indices, axis * count, count)).ToArray();
        }

        /// <summary>The dense tensor, with <paramref name="defaultValue"/> where there is no entry.</summary>
        public static Tensor<T> SparseToDense<T>(SparseTensor<T> sparse, T defaultValue = default,
            IndexOrder order = IndexOrder.Ascending) where T : unmanaged
        {
            var dense = new Tensor<T>(sparse.Shape);
            fixed (long* indices = sparse.Indices)
            fixed (nuint* sizes = dense.Sizes)
            fixed (T* values = sparse.Values, data = dense.Data)
            {
                var native = new arbolet_sparse
                {
                    value_type = (int)TypeOf<T>(),
                    order = (int)order,
                    indices = indices,
                    n_indices = (nuint)sparse.Indices.Length,
                    values = values,
                    n_values = (nuint)sparse.Values.Length,
                    shape = sizes,
                    rank = (nuint)dense.Sizes.Length,
                };
                arbolet_sparse_to_dense(&native, &defaultValue, data, (nuint)dense.Length).Check();
            }
            return dense;
        }

        /// <summary>The dense tensor, with <paramref name="defaultValue"/> where there is no entry.</summary>
        public static Tensor<string> SparseToDense(SparseTensor<string> sparse, string defaultValue = "",
            IndexOrder order = IndexOrder.Ascending)
        {
            // Native code cannot hold managed strings, so it places their positions.
            int[] positions = Enumerable.Range(0, sparse.Values.Length).ToArray();
            var dense = SparseToDense(new SparseTensor<int>(sparse.Indices, positions, sparse.Shape), -1, order);
            return new(Array.ConvertAll(dense.Data, i => i < 0 ? defaultValue : sparse.Values[i]), sparse.Shape);
        }

        /// <summary>
        /// The tokens of each string, as a sparse tensor with one more dimension. By default white
        /// space splits.
        /// </summary>
        public static SparseTensor<string> StringSplit(Tensor<string> strings, SplitOptions? options = null)
        {
            options ??= SplitOptions.Whitespace();
            string[] sources = strings.Data.ToArray();
            var bytes = new byte[sources.Sum(text => Utf8.GetByteCount(text))];
            var texts = new arbolet_string[sources.Length];
            var shape = new nuint[strings.Sizes.Length + 1];
            byte[] separator = Utf8.GetBytes(options.Separator);
            nuint maxSplits = Size(options.MaxSplits ?? int.MaxValue, nameof(options.MaxSplits));
            fixed (byte* bytesStart = bytes, separatorStart = separator)
            fixed (arbolet_string* textsStart = texts)
            fixed (nuint* sizes = strings.Sizes, denseSizes = shape)
            {
                for (int i = 0, at = 0; i < texts.Length; at += (int)texts[i++].len)
                {
                    texts[i].data = bytesStart + at;
                    texts[i].len = (nuint)Utf8.GetBytes(sources[i], 0, sources[i].Length, bytes, at);
                }
                var view = strings.View(arbolet_type.String, textsStart, sizes);
                var native = new arbolet_split_options
                {
                    size = (nuint)sizeof(arbolet_split_options),
                    split_at = (int)options.SplitAt,
                    keep_empty = options.KeepEmpty ? 1 : 0,
                    separator = new arbolet_string { data = separatorStart, len = (nuint)separator.Length },
                    max_splits = &maxSplits,
                };
                nuint count;
                arbolet_string_split_count(&view, &native, &count, denseSizes).Check();
                var indices = new long[checked((int)count * shape.Length)];
                var tokens = new arbolet_string[count];
                fixed (long* indicesStart = indices)
                fixed (arbolet_string* tokensStart = tokens)
                {
                    arbolet_string_split(&view, &native, indicesStart, (nuint)indices.Length, tokensStart, count,
                        &count, denseSizes).Check();
                }
                return new(indices, Array.ConvertAll(tokens, Decode), Ints(shape));
            }
        }

        private static string Decode(arbolet_string text) => text.len == 0 ? "" : Utf8.GetString(text.data, (int)text.len);

        private static long[] Nonzero<T>(Tensor<T> tensor, arbolet_index_form form, out int count) where T : unmanaged
        {
            fixed (T* data = tensor.Data)
            fixed (nuint* sizes = tensor.Sizes)
            {
                var view = tensor.View(TypeOf<T>(), data, sizes);
                nuint found;
                arbolet_nonzero_count(&view, &found).Check();
                var indices = new long[checked((int)found * tensor.Sizes.Length)];
                fixed (long* start = indices) arbolet_nonzero(&view, (int)form, start, (nuint)indices.Length, &found).Check();
                count = (int)found;
                return indices;
            }
        }
    }
}
