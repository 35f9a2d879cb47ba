//! Why a model cannot be read.

use std::io;

/// A mistake in a model or in the sizes that were given for it.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum ModelError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("an ONNX file has less than 2 GiB; larger weights belong in external data files")]
    TooLong,
    #[error("a model may have at most {0} nodes")]
    TooManyNodes(usize),
    #[error("a model's graph may take at most {0} MiB of memory, without its weights")]
    LargeGraph(usize),
    #[error("the model's subgraphs are nested too deeply")]
    TooDeep,
    #[error("this is not an ONNX model{0}")]
    Foreign(&'static str),
    #[error("the model is cut off or damaged: {0}")]
    Damaged(String),
    #[error("this model is already an export of Tilewright; give the original")]
    Exported,
    #[error("the external data file {0:?} lies outside the model's folder")]
    Outside(String),
    #[error("the external data file {0:?}: {1}")]
    External(String, io::Error),
    #[error("{}", ask_for_sizes(.0))]
    Symbols(Vec<String>),
}

fn ask_for_sizes(symbols: &[String]) -> String {
    let option = |name: &String| {
        let is_word = name.chars().all(|it| it.is_alphanumeric() || "_.-/:".contains(it));
        if is_word { format!("--dim {name}=SIZE") } else { format!("--dim '{name}=SIZE'") }
    };
    let (names, options) =
        (symbols.join(", "), Vec::from_iter(symbols.iter().map(option)).join(" "));
    let subject = match symbols {
        [_] => format!("dimension {names} needs"),
        _ => format!("dimensions {names} need"),
    };
    format!("the symbolic {subject} a size such as 1, or a range such as 1..256; add {options}")
}
