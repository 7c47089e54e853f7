use arbolet::tensor::{Error, Layout, MAX_RANK, Tensor};

#[test]
fn a_tensor_is_empty_when_a_dimension_is_zero() {
    assert!(Tensor::new(&[0.0_f32; 0][..], &[10, 3, 0]).unwrap().is_empty());
    assert!(!Tensor::new(&[""][..], &[]).unwrap().is_empty());
    assert!(!Tensor::new(&[false; 6][..], &[2, 3]).unwrap().is_empty());
}

#[test]
fn strides_transpose_reverse_and_broadcast() {
    let elements = |data: &[u8], shape: &[usize], strides: &[isize]| {
        let tensor = Tensor::with_layout(data, Layout::strided(shape, strides).unwrap()).unwrap();
        String::from_utf8(tensor.iter().copied().collect()).unwrap()
    };
    assert_eq!(elements(b"abcdef", &[3, 2], &[1, 3]), "adbecf");
    assert_eq!(elements(b"abcdef", &[2, 3], &[-3, 1]), "defabc");
    assert_eq!(elements(b"abcde", &[3], &[-2]), "eca");
    assert_eq!(elements(b"ab", &[2, 2], &[0, 1]), "abab");
    assert_eq!(elements(b"ab", &[1, 2], &[isize::MIN, 1]), "ab");
    assert_eq!(elements(b"a", &[], &[]), "a");
    assert_eq!(elements(b"", &[2, 0], &[5, 5]), "");
}

#[test]
fn each_bad_shape_has_its_own_error() {
    let error = |len: usize, shape: &[usize]| Tensor::new(vec![0; len], shape).unwrap_err();
    assert_eq!(error(0, &[2, 3]), Error::NoData);
    assert_eq!(error(5, &[2, 3]), Error::ShapeMismatch { needed: 6, len: 5 });
    assert_eq!(error(7, &[2, 3]), Error::ShapeMismatch { needed: 6, len: 7 });
    assert_eq!(error(1, &[usize::MAX / 2, 3]), Error::ShapeOverflow);
    assert_eq!(error(1, &[1; MAX_RANK + 1]), Error::RankTooLarge { rank: MAX_RANK + 1 });
    assert_eq!(Layout::strided(&[3], &[isize::MIN]), Err(Error::ShapeOverflow));
    assert_eq!(Layout::strided(&[3], &[]), Err(Error::StrideCount { rank: 1, strides: 0 }));
}
