using System;
using System.Linq;
using Arbolet;
using static Assert;

static class TensorTests
{
    public static void ShapesAreChecked()
    {
        Equal((true, false), (new Tensor<int>(2, 0).IsEmpty, new Tensor<int>().IsEmpty));
        Throws<ArgumentException>(() => new Tensor<int>(new int[5], new[] { 2, 3 }));
        Refused(Status.Overflow, () => new Tensor<int>(int.MaxValue, int.MaxValue, int.MaxValue));
    }

    public static void FindsNonzeroElements()
    {
        var tensor = new Tensor<float>(new[] { 0, float.NaN, -0f, 1e-40f, 0, 7 }, new[] { 2, 3 });
        Same(TensorOps.Nonzero(tensor).Shape, 3, 2);
        Same(TensorOps.Nonzero(tensor).Data, 0, 1, 1, 0, 1, 2);
        Same(TensorOps.NonzeroTuple(tensor)[1].ToArray(), 1, 0, 2);
        Same(TensorOps.Nonzero(new Tensor<bool>(new[] { false, true }, new[] { 2 })).Data, 1);
        Same(TensorOps.Nonzero(new Tensor<long>(10, 3, 0)).Shape, 0, 3);
        Throws<NotSupportedException>(() => TensorOps.Nonzero(new Tensor<decimal>(1)));
    }

    public static void Densifies()
    {
        var sparse = new SparseTensor<double>(new long[] { 1, 1, 0, 0, 1, 1 }, new double[] { 1, 2, 3 }, new[] { 2, 2 });
        Same(TensorOps.SparseToDense(sparse, -1, IndexOrder.LastWins).Data, 2, -1, -1, 3);
        Refused(Status.IndexOutOfOrder, () => TensorOps.SparseToDense(sparse));
    }

    public static void SplitsIntoASparseTensor()
    {
        var strings = new Tensor<string>(new[] { "größer 模型", "", "a,,b" }, new[] { 3 });
        Same(TensorOps.SparseToDense(TensorOps.StringSplit(strings), "-").Data, "größer", "模型", "-", "-", "a,,b", "-");
        Same(TensorOps.StringSplit(strings, SplitOptions.AnyOf("ö,")).Values, "gr", "ßer 模型", "", "a", "", "b");
        var once = SplitOptions.Substring(",");
        once.MaxSplits = 1;
        Equal(",b", TensorOps.StringSplit(strings, once).Values.Last());
        Same(TensorOps.StringSplit(new Tensor<string>(new[] { "" }, new[] { 1 }), once).Values, "");
        Throws<ArgumentNullException>(() => TensorOps.StringSplit(new Tensor<string>(1)));
    }
}
