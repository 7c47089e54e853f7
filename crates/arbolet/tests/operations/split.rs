use arbolet::tensor::{
    Error, IndexOrder, Layout, MAX_RANK, Split, SplitOptions, Tensor, sparse_to_dense, string_split,
};
use arbolet_core::simd::Level;
use proptest::prelude::*;

use crate::{levels, python_cases, seeded};

/// Checks all three outputs at each level.
fn check<T: AsRef<str>>(strings: &[T], options: SplitOptions, expected: &[Vec<T>]) {
    let tensor =
        Tensor::new(strings.iter().map(T::as_ref).collect::<Vec<_>>(), &[strings.len()]).unwrap();
    let tokens: Vec<&str> = expected.iter().flatten().map(T::as_ref).collect();
    let coordinates: Vec<i64> = (0..)
        .zip(expected)
        .flat_map(|(row, tokens)| (0..tokens.len() as i64).flat_map(move |number| [row, number]))
        .collect();
    let longest = expected.iter().map(Vec::len).max().unwrap_or(0);
    for level in levels() {
        let split = Split::new(level, &tensor, options).unwrap();
        let (mut indices, mut values) = (vec![-1; split.indices_len()], vec!["?"; split.count()]);
        split.write(&mut indices, &mut values).unwrap();
        assert_eq!(values, tokens, "{options:?} on {:?}", tensor.data());
        assert_eq!(indices, coordinates);
        assert_eq!(split.dense_shape(), [strings.len(), longest]);
    }
}

#[test]
fn gives_the_tokens_of_libnd4j_and_tensorflow() {
    let (substring, any_of) = (SplitOptions::substring, SplitOptions::any_of);
    let dropping = |options| SplitOptions { keep_empty: false, ..options };
    check(&["first string", "second"], substring(" "), &[vec!["first", "string"], vec!["second"]]);
    let hashes = ["#a", "b#", "#c#"];
    check(&hashes, any_of("#"), &[vec!["", "a"], vec!["b", ""], vec!["", "c", ""]]);
    check(&hashes, dropping(any_of("#")), &[vec!["a"], vec!["b"], vec!["c"]]);
    check(&["a<>b"], any_of("<>"), &[vec!["a", "", "b"]]);
    check(&["a<>b"], dropping(any_of("<>")), &[vec!["a", "b"]]);
    check(&["<><>4<>5<><>6<>"], substring("<>"), &[vec!["", "", "4", "5", "", "6", ""]]);
    let once = SplitOptions { max_splits: Some(1), ..substring(",") };
    check(&["4,5,,6,"], once, &[vec!["4", "5,,6,"]]);
    check::<&str>(&[], once, &[]);
}

#[test]
fn agrees_with_python() {
    #[derive(serde::Deserialize)]
    struct Case {
        kind: String,
        separator: String,
        most: isize,
        strings: Vec<String>,
        tokens: Vec<Vec<String>>,
    }
    for case in python_cases::<Case>("string_split") {
        let mut options = match case.kind.as_str() {
            "substring" => SplitOptions::substring(&case.separator),
            "any_of" => SplitOptions::any_of(&case.separator),
            _ => SplitOptions::whitespace(),
        };
        options.max_splits = case.most.try_into().ok();
        check(&case.strings, options, &case.tokens);
    }
}

/// Splits with the standard library's search, which `find` wraps.
fn plain_split<'a>(
    mut text: &'a str,
    options: SplitOptions,
    find: impl Fn(&'a str) -> Option<(&'a str, &'a str)>,
) -> Vec<&'a str> {
    let mut tokens = Vec::new();
    while let Some((token, rest)) = find(text) {
        if options.keep_empty || !token.is_empty() {
            if options.max_splits == Some(tokens.len()) {
                break;
            }
            tokens.push(token);
        }
        text = rest;
    }
    tokens.extend((options.keep_empty || !text.is_empty()).then_some(text));
    tokens
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn agrees_with_the_standard_library(
        text in "[ab, ]{0,200}|[ab, é\u{a0}\u{2003}]{0,100}|(a{0,70}[b, ]){0,4}",
        separator in "[ab, ]{1,3}|[aé\u{a0}]{1,2}|a{17}|a{65}b?",
        keep_empty: bool,
        max_splits in prop::option::of(0..30_usize),
    ) {
        let adjusted = |options| SplitOptions { keep_empty, max_splits, ..options };
        // Endings of every short length, since each is read in its own way.
        let starts = text.char_indices().rev().take(20).map(|(start, _)| start).chain([0]);
        let strings: Vec<&str> = starts.map(|start| &text[start..]).collect();
        let each = |options, find: &dyn Fn(&str) -> Option<(&str, &str)>| {
            let expected: Vec<_> = strings.iter().map(|text| plain_split(text, options, find)).collect();
            check(&strings, options, &expected);
        };
        each(adjusted(SplitOptions::substring(&separator)), &|text| text.split_once(&separator));
        each(adjusted(SplitOptions::any_of(&separator)), &|text| text.split_once(|c| separator.contains(c)));
        each(adjusted(SplitOptions::whitespace()), &|text| text.split_once(char::is_whitespace));
    }
}

#[test]
fn tokens_of_any_rank_feed_sparse_to_dense() {
    let densify = |strings: &[&'static str], layout| {
        let strings = Tensor::with_layout(strings, layout).unwrap();
        let tokens = string_split(&strings, SplitOptions::whitespace()).unwrap();
        let (shape, order) = (&tokens.dense_shape, IndexOrder::Ascending);
        sparse_to_dense(&tokens.indices, &tokens.values, shape, "-", order)
    };
    assert_eq!(densify(&["a b"], Layout::new(&[]).unwrap()), Tensor::new(vec!["a", "b"], &[2]));
    assert_eq!(
        densify(&["a b", "", "c", "d e"], Layout::strided(&[2, 2], &[1, 2]).unwrap()),
        Tensor::new(vec!["a", "b", "c", "-", "-", "-", "d", "e"], &[2, 2, 2])
    );
}

#[test]
fn bytes_need_not_be_utf8_and_tokens_borrow() {
    let text: &[u8] = b"\xff\xc2 \xa0\xc2\xa0\xe2\x80";
    let tokens = string_split(&Tensor::new(vec![text], &[1]).unwrap(), SplitOptions::whitespace());
    let places: Vec<_> = tokens.unwrap().values.into_iter().map(<[u8]>::as_ptr_range).collect();
    assert_eq!(places, [&text[..2], &text[3..4], &text[6..]].map(<[u8]>::as_ptr_range));
}

#[test]
fn an_error_leaves_the_outputs_alone() {
    let strings = Tensor::new(vec!["a,b"], &[1]).unwrap();
    let error = |separator| string_split(&strings, SplitOptions::substring(separator)).unwrap_err();
    let long = "a".repeat(257);
    assert_eq!(error(""), Error::EmptySeparator);
    assert_eq!(error(&long), Error::SeparatorTooLong { len: 257 });
    let deep = Tensor::new(vec![""], &[1; MAX_RANK]).unwrap();
    let too_deep = Error::RankTooLarge { rank: MAX_RANK + 1 };
    assert_eq!(string_split(&deep, SplitOptions::whitespace()), Err(too_deep));

    let split = Split::new(Level::baseline(), &strings, SplitOptions::substring(",")).unwrap();
    let (mut indices, mut values) = ([-1; 4], ["?"; 2]);
    let too_small = |needed| Err(Error::BufferTooSmall { needed, len: 1 });
    assert_eq!(split.write(&mut indices[..1], &mut values), too_small(4));
    assert_eq!(split.write(&mut indices, &mut values[..1]), too_small(2));
    assert_eq!((indices, values), ([-1; 4], ["?"; 2]));
}
