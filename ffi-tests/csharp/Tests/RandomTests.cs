using System;
using System.Linq;
using Arbolet;
using static Assert;

/// <summary>Expected values are those of ML-Agents' tests, of this runtime, and of Philox's authors.</summary>
static class RandomTests
{
    public static void FillsATensorAsMlAgentsDoes()
    {
        double[] expected =
        {
            -0.4315872, -1.11074, 0.3414804, -1.130287, 0.1413168, -0.5105762, -0.3027347, -0.2645015,
            1.225356, -0.02921959, 0.3716498, -1.092338, 0.9561074, -0.5018106, 1.167787, -0.7763879,
            -0.07491868, 0.5396146, -0.1377991, 0.3331701, 0.06144788, 0.9520947, 1.088157, -1.177194,
        };
        var (tensor, normal) = (new TensorProxy { valueType = TensorProxy.TensorType.Integer }, new RandomNormal(1982));
        Throws<NotImplementedException>(() => TensorUtils.FillTensorWithRandomNormal(tensor, normal));
        tensor.valueType = TensorProxy.TensorType.FloatingPoint;
        Throws<ArgumentNullException>(() => TensorUtils.FillTensorWithRandomNormal(tensor, normal));
        tensor.data = new Tensor<float>(1, 3, 4, 2);
        TensorUtils.FillTensorWithRandomNormal(tensor, normal);
        for (int i = 0; i < 24; i++) Near(expected[i], tensor.data[i], 1e-6);
    }

    public static void MatchesTheRuntimesRandom()
    {
        foreach (int seed in new[] { 0, 1982, -7, int.MaxValue, int.MinValue })
        {
            var (theirs, ours) = (new Random(seed), new SystemRandom(seed));
            for (int i = 0; i < 100_000; i++) Equal((theirs.Next(), theirs.NextDouble()), (ours.Next(), ours.NextDouble()));
        }
    }

    public static void NormalsGoOnFromASavedState()
    {
        var (normal, other) = (new RandomNormal(2018, 5, 4.2f), new RandomNormal(0));
        Near(5 + 4.2 * -1.19580, normal.NextDouble(), 1e-4);
        other.RestoreState(normal.SaveState());
        Near(5 + 4.2 * -0.97345, other.NextDouble(), 1e-4);
        Throws<ArgumentException>(() => other.RestoreState(new Multinomial(0).SaveState()));
        Refused(Status.InvalidDeviation, () => new RandomNormal(0, 0, -1));
    }

    public static void MultinomialChoosesAsMlAgentsDoes()
    {
        var multinomial = new Multinomial(2018);
        byte[] start = multinomial.SaveState();
        Same(Enumerable.Range(0, 4).Select(_ => multinomial.Sample(new[] { 0.1f, 0.3f, 1 })).ToList(), 2, 2, 2, 1);
        multinomial.RestoreState(start);
        Same(Enumerable.Range(0, 4).Select(_ => multinomial.Sample(new[] { 0.05f, 0.15f, 0.5f, 9 }, 3)).ToList(), 2, 2, 2, 1);
        Same(multinomial.SampleLogits(new float[] { -1000, -1000, -1, -1000, -1 }, new[] { 3, 2 }), 2, 1);
        Refused(Status.ZeroWeights, () => multinomial.Sample(new float[2]));
    }

    public static void PhiloxSeeksAndMasks()
    {
        var philox = new Philox(0);
        Equal(0x6627e8d5u, philox.NextUInt32());
        Same(philox.SampleLogits(new float[] { 50, 0, 0, 50 }, new[] { 2 }, new[] { false, true, true, false }), 1, 0);
        Equal(1, philox.Sample(new float[] { 0, 1 }));
        var (whole, part, constant) = (new float[100], new float[60], new double[2]);
        new Philox(1, 2).FillNormal(whole);
        new Philox(1, 2) { Position = 40 }.FillNormal(part);
        Same(whole.Skip(40).Distinct(), part);
        philox.FillNormal(constant, 7, 0);
        Same(constant, 7, 7);
    }
}
