use std::{fs, os::unix::fs::symlink, path::Path};

use prost::Message;

use super::{decode, describe, proto};
use crate::workload::onnx::{
    ModelFile,
    proto::{KeyValue, ModelProto},
};

const PRODUCT: &str = "x: 3 2; w: float 2 2 = 1; out = MatMul x w";

fn refusal(bytes: &[u8]) -> String {
    ModelFile::decode(Path::new(""), bytes.to_vec()).err().unwrap().to_string()
}

fn with_external_weights(location: &str) -> ModelProto {
    let mut model = proto(PRODUCT);
    let weights = &mut model.graph.as_mut().unwrap().initializer[0];
    (weights.is_external, weights.float_data) = (true, Vec::new());
    weights.external_data.push(KeyValue { key: "location".into(), value: location.into() });
    model
}

#[test]
fn a_file_that_ends_anywhere_early_is_cut_off() {
    let bytes = proto(PRODUCT).encode_to_vec();
    for length in 3..bytes.len() {
        assert!(refusal(&bytes[..length]).starts_with("the model is cut off"), "{length}");
    }
}

#[test]
fn a_foreign_file_is_called_that() {
    for (bytes, words) in [
        (&b""[..], "empty"),
        (b"m,n,k\n1,2,3\n", "not an ONNX model"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"\x14\0\0\0ORTM\0\0", "own format"),
    ] {
        assert!(refusal(bytes).contains(words), "{}", refusal(bytes));
    }
}

#[test]
fn shapes_need_no_external_data() {
    let model = decode(Path::new("model.onnx"), &with_external_weights("absent")).unwrap();
    assert_eq!(describe(&model), ["3x2x2 f32 const_b"]);
}

#[test]
fn external_data_comes_only_from_the_models_folder() {
    let root = tempfile::tempdir().unwrap();
    let at = |name: &str| root.path().join(name);
    ["folder", "blobs"].into_iter().for_each(|name| fs::create_dir(at(name)).unwrap());
    for name in ["secret", "folder/model.onnx", "folder/own", "blobs/model", "blobs/data"] {
        fs::write(at(name), [0; 16]).unwrap();
    }
    for (link, target) in
        [("leak", "secret"), ("cached.onnx", "blobs/model"), ("cached", "blobs/data")]
    {
        symlink(at(target), at("folder").join(link)).unwrap();
    }
    let is_outside = |model: &str, location: &str| {
        let model = decode(&at("folder").join(model), &with_external_weights(location));
        let error = model.and_then(|model| model.file.external_files().map(drop)).err();
        error
            .inspect(|it| assert!(it.to_string().contains("outside the model's folder"), "{it}"))
            .is_some()
    };
    for location in ["../secret", at("secret").to_str().unwrap(), "leak", "cached"] {
        assert!(is_outside("model.onnx", location), "{location}");
    }
    assert!(!is_outside("model.onnx", "./own") && !is_outside("cached.onnx", "cached"));
}
