use arbolet::tensor::{self, AnyTensor, ElementType, Error, IndexForm, Layout, Nonzero, Tensor};
use arbolet_core::simd::Level;
use proptest::prelude::*;

use crate::{levels, python_cases, seeded};

fn indices(level: Level, tensor: AnyTensor<&[u8]>, form: IndexForm) -> Vec<i64> {
    let nonzero = Nonzero::new(level, tensor).unwrap();
    let mut indices = vec![-1; nonzero.indices_len() + 1];
    nonzero.write(form, &mut indices).unwrap();
    assert_eq!(indices.pop(), Some(-1), "it wrote past the result");
    indices
}

#[test]
fn agrees_with_numpy() {
    #[derive(serde::Deserialize, Debug)]
    struct Case {
        dtype: String,
        bits: Vec<u64>,
        shape: Vec<usize>,
        strides: Vec<isize>,
        rows: Vec<i64>,
        tuple: Vec<i64>,
    }
    for case in python_cases::<Case>("nonzero") {
        let element_type = match case.dtype.as_str() {
            "bool" => ElementType::Bool,
            "int8" => ElementType::I8,
            "uint16" => ElementType::U16,
            "int32" => ElementType::I32,
            "int64" => ElementType::I64,
            "float16" => ElementType::F16,
            "float32" => ElementType::F32,
            _ => ElementType::F64,
        };
        let size = element_type.size();
        let start = if cfg!(target_endian = "big") { 8 - size } else { 0 };
        // The extra byte leaves the elements unaligned.
        let mut bytes = vec![0];
        case.bits.iter().for_each(|bits| bytes.extend(&bits.to_ne_bytes()[start..][..size]));
        let layout = &Layout::strided(&case.shape, &case.strides).unwrap();
        let tensor = AnyTensor { element_type, layout, bytes: &bytes[1..] };
        for level in levels() {
            assert_eq!(indices(level, tensor, IndexForm::Rows), case.rows, "{case:?}");
            assert_eq!(indices(level, tensor, IndexForm::Tuple), case.tuple, "{case:?}");
        }
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn finds_what_a_plain_loop_finds(
        (rows, columns) in (1..90_usize, 1..90_usize),
        period in 1..200_usize,
        is_transposed: bool,
    ) {
        let data: Vec<f32> = (0..rows * columns).map(|i| f32::from(i * i % period < 2)).collect();
        let strides = if is_transposed { [1, rows] } else { [columns, 1] };
        let layout = Layout::strided(&[rows, columns], &strides.map(usize::cast_signed)).unwrap();
        let expected: Vec<i64> = (0..rows)
            .flat_map(|row| (0..columns).map(move |column| [row, column]))
            .filter(|[row, column]| data[row * strides[0] + column * strides[1]] != 0.0)
            .flat_map(|index| index.map(|coordinate| coordinate as i64))
            .collect();
        let tensor = Tensor::with_layout(data, layout).unwrap();
        for level in levels() {
            prop_assert_eq!(&indices(level, (&tensor).into(), IndexForm::Rows), &expected);
        }
    }
}

#[test]
fn the_allocating_forms_have_their_shapes() {
    let matrix = Tensor::new(vec![0, 4, 5, 0, 0, 6], &[2, 3]).unwrap();
    assert_eq!(tensor::nonzero(&matrix), Tensor::new(vec![0, 1, 0, 2, 1, 2], &[3, 2]));
    let tuple = tensor::nonzero_tuple(&matrix).unwrap();
    assert_eq!(tuple.parts().collect::<Vec<_>>(), [[0, 0, 1], [1, 2, 2]]);
    assert_eq!(tuple.columns().last(), Tensor::new(&[1, 2, 2][..], &[3, 1]).ok());

    let empty = Tensor::new(Vec::<f32>::new(), &[10, 3, 0]).unwrap();
    assert_eq!(tensor::nonzero(&empty).unwrap().shape(), [0, 3]);
    assert_eq!(tensor::nonzero_tuple(&empty).unwrap().parts().collect::<Vec<_>>(), [[0; 0]; 3]);
    let scalar = Tensor::new(vec![true], &[]).unwrap();
    assert_eq!(tensor::nonzero(&scalar).unwrap().shape(), [1, 0]);
}

#[test]
fn an_error_leaves_the_output_alone() {
    let tensor = Tensor::new(vec![1_u8; 4], &[2, 2]).unwrap();
    let mut indices = [-1; 7];
    let nonzero = Nonzero::new(Level::baseline(), (&tensor).into()).unwrap();
    let result = nonzero.write(IndexForm::Rows, &mut indices);
    assert_eq!((result, indices), (Err(Error::BufferTooSmall { needed: 8, len: 7 }), [-1; 7]));
    let without_data = AnyTensor { bytes: &[][..], ..(&tensor).into() };
    assert_eq!(tensor::nonzero(without_data), Err(Error::NoData));
}
