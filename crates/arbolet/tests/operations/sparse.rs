use arbolet::tensor::IndexOrder::{Ascending, LastWins};
use arbolet::tensor::{Error, Sparse, sparse_to_dense};

use crate::python_cases;

const DIAGONAL: [i64; 6] = [0, 0, 1, 1, 2, 2];

#[test]
fn fills_libnd4js_diagonals() {
    let numbers = sparse_to_dense(&DIAGONAL, &[1, 2, 3], &[3, 3], 0, Ascending).unwrap();
    assert_eq!(numbers.data(), [1, 0, 0, 0, 2, 0, 0, 0, 3]);
    let words = sparse_to_dense(&DIAGONAL, &["alpha", "beta", "gamma"], &[3, 3], "d", Ascending);
    assert_eq!(words.unwrap().data(), ["alpha", "d", "d", "d", "beta", "d", "d", "d", "gamma"]);
}

#[test]
fn the_last_entry_wins_as_in_numpy() {
    #[derive(serde::Deserialize)]
    struct Case {
        shape: Vec<usize>,
        indices: Vec<i64>,
        dense: Vec<i32>,
    }
    for Case { shape, indices, dense } in python_cases("sparse_to_dense") {
        let values: Vec<i32> = (0..).take(indices.len() / shape.len()).collect();
        assert_eq!(sparse_to_dense(&indices, &values, &shape, -1, LastWins).unwrap().data(), dense);
    }
}

#[test]
fn a_scalar_has_one_place() {
    assert_eq!(sparse_to_dense(&[], &[1, 2], &[], 0, LastWins).unwrap().data(), [2]);
    assert_eq!(
        sparse_to_dense(&[], &[1, 2], &[], 0, Ascending),
        Err(Error::IndexRepeated { entry: 1 })
    );
}

#[test]
fn writes_only_what_it_should() {
    let sparse = Sparse::new(&[1], &[7], &[3], Ascending).unwrap();
    let mut dense = [9; 4];
    assert_eq!(sparse.write(0, &mut dense[..2]), Err(Error::BufferTooSmall { needed: 3, len: 2 }));
    sparse.scatter(&mut dense).unwrap();
    assert_eq!(dense, [9, 7, 9, 9]);
    sparse.write(0, &mut dense).unwrap();
    assert_eq!(dense, [0, 7, 0, 9]);
}

#[test]
fn a_bad_index_is_named() {
    let error = |indices: &[i64], order| Sparse::new(indices, &[1, 2], &[2, 3], order).unwrap_err();
    for order in [Ascending, LastWins] {
        for index in [3, -1, 1 << 32, i64::MIN] {
            let expected = Error::IndexOutOfRange { entry: 1, axis: 1, index, size: 3 };
            assert_eq!(error(&[0, 0, 0, index], order), expected);
        }
    }
    assert_eq!(
        error(&[0, 0, 2, 0], LastWins).to_string(),
        "entry 1 has index 2 on axis 0, whose size is 2"
    );
    assert_eq!(error(&[1, 0, 0, 2], Ascending), Error::IndexOutOfOrder { entry: 1 });
    assert_eq!(error(&[1, 1, 1, 1], Ascending), Error::IndexRepeated { entry: 1 });
    assert_eq!(
        error(&[0, 0, 1], LastWins),
        Error::IndexCount { values: 2, rank: 2, coordinates: 3 }
    );
}

#[test]
fn a_huge_shape_is_an_error() {
    let needed = usize::MAX / 4;
    assert_eq!(
        sparse_to_dense(&[], &[], &[needed], 0.0, LastWins),
        Err(Error::OutOfMemory { needed })
    );
    assert_eq!(sparse_to_dense(&[], &[], &[needed, 8], 0.0, LastWins), Err(Error::ShapeOverflow));
}
