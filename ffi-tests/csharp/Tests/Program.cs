using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;

/// <summary>Runs each public method of the test classes. One assembly serves .NET and Mono, with no packages.</summary>
static class Program
{
    static int Main()
    {
        var tests = typeof(Program).Assembly.GetTypes()
            .Where(type => type.Name.EndsWith("Tests"))
            .SelectMany(type => type.GetMethods(BindingFlags.Public | BindingFlags.Static))
            .ToList();
        int failed = 0;
        foreach (var test in tests)
        {
            try
            {
                test.Invoke(null, null);
            }
            catch (TargetInvocationException error)
            {
                Console.WriteLine($"{test.Name}: {error.InnerException}");
                failed++;
            }
        }
        Console.WriteLine($"{tests.Count - failed} passed, {failed} failed");
        return failed == 0 && tests.Count > 0 ? 0 : 1;
    }
}

static class Assert
{
    public static void Equal<T>(T expected, T found) => Same(new[] { found }, expected);

    public static void Same<T>(IEnumerable<T> found, params T[] expected)
    {
        if (found.SequenceEqual(expected)) return;
        throw new Exception($"expected {string.Join(", ", expected)}, but found {string.Join(", ", found)}");
    }

    public static void Near(double expected, double found, double tolerance) =>
        Equal(expected, Math.Abs(found - expected) <= tolerance ? expected : found);

    public static T Throws<T>(Action action) where T : Exception
    {
        try
        {
            action();
        }
        catch (T error)
        {
            return error;
        }
        throw new Exception($"expected {typeof(T)}");
    }

    public static void Refused(Arbolet.Status status, Action action) =>
        Equal(status, Throws<Arbolet.InvalidInputException>(action).Status);
}
