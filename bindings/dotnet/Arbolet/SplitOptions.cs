namespace Arbolet
{
    /// <summary>How to split strings. The factories give the rules of Python's <c>str.split</c>.</summary>
    public sealed class SplitOptions
    {
        private SplitOptions(SplitAt splitAt, string separator)
        {
            SplitAt = splitAt;
            Separator = separator;
            KeepEmpty = splitAt != SplitAt.Whitespace;
        }

        /// <summary>What splits.</summary>
        public SplitAt SplitAt { get; }

        /// <summary>The substring or the set of characters.</summary>
        public string Separator { get; }

        /// <summary>Whether empty tokens stay. One that is dropped does not count as a split.</summary>
        public bool KeepEmpty { get; set; }

        /// <summary>The most splits of one string, whose rest is then its last token.</summary>
        public int? MaxSplits { get; set; }

        /// <summary>Splits at white space, and drops empty tokens.</summary>
        public static SplitOptions Whitespace() => new(SplitAt.Whitespace, "");

        /// <summary>Splits at each <paramref name="separator"/>, and keeps empty tokens.</summary>
        public static SplitOptions Substring(string separator) => new(SplitAt.Substring, separator);

        /// <summary>Splits at each of the <paramref name="characters"/>, and keeps empty tokens.</summary>
        public static SplitOptions AnyOf(string characters) => new(SplitAt.AnyOf, characters);
    }
}
