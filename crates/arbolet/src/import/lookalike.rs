//! Files that people take for models, and what to do with each.

use super::contains;

/// Says what a file of no known format is, and how to get one that works.
pub(super) fn explain(bytes: &[u8]) -> Option<&'static str> {
    let text = bytes[..bytes.len().min(4096)].trim_ascii_start();
    let starts = |prefix: &str| text.starts_with(prefix.as_bytes());
    Some(match bytes {
        _ if bytes.trim_ascii().is_empty() => "the file is empty",
        _ if starts("version https://git-lfs") => {
            "this is a Git LFS pointer, not the model itself; fetch that with `git lfs pull`"
        }
        [0x80, 2..=5, ..] | [b'c', b'c', b'o', b'p', b'y', b'_', ..] => {
            "this is a Python pickle or joblib file, which only Python can open; load it there and \
             call `save_model` (for LightGBM's scikit-learn classes, `booster_.save_model`)"
        }
        [0x78, 0x01 | 0x5e | 0x9c | 0xda, ..]
        | [0x1f, 0x8b, ..]
        | [b'B', b'Z', b'h', ..]
        | [0xfd, b'7', b'z', b'X', b'Z', ..]
        | [0x04, 0x22, 0x4d, 0x18, ..]
        | [0x28, 0xb5, 0x2f, 0xfd, ..]
        | [b'P', b'K', 3, 4, ..] => {
            "this file is compressed; unpack it or, if joblib or R's `saveRDS` wrote it, load it \
             there and save it with the trainer's own call, such as `save_model`"
        }
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => "this text is UTF-16; save it as UTF-8",
        _ if starts("booster[") || starts("0:[") || starts("[") && contains(text, "nodeid") => {
            "this is the output of XGBoost's `dump_model`, which lacks the intercept and the \
             objective; save the model with `save_model`"
        }
        _ if starts("{") && contains(bytes, "\"tree_structure\"") => {
            "this is the output of LightGBM's `dump_model`; save the model with `save_model`"
        }
        _ => return None,
    })
}
