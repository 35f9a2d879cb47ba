//! `tilewright pack` and `tilewright unpack`: convert a `.npy` array to and from a tiled layout,
//! bit for bit. Neither overwrites its input, nor creates the output before the conversion has
//! succeeded.

use std::{fs::File, path::PathBuf};

use clap::Args;
use serde_json::{Map, Value as Json};
use tilewright_kernels::Encoding;

use super::{Failure, overwrite::check_output};
use crate::npy::{Array, NpyError};

/// Applies a tiled layout to a NumPy array
#[derive(Args)]
#[command(after_help = r#"Example:
  tilewright pack b.npy packed.npy \
    --encoding '{"inner_dims_pos":[1,0],"inner_tiles":[16,1]}'"#)]
pub struct Pack {
    #[command(flatten)]
    conversion: Conversion,

    /// The value that fills incomplete tiles
    #[arg(long, value_name = "V", default_value = "0", allow_hyphen_values = true)]
    padding: String,
}

impl Pack {
    pub fn run(self) -> Result<(), Failure> {
        self.conversion.run(|array, encoding| array.pack(encoding, &self.padding))
    }
}

/// Undoes a tiled layout of a NumPy array
#[derive(Args)]
#[command(after_help = r#"Example:
  tilewright unpack packed.npy b.npy --shape 5,6 \
    --encoding '{"inner_dims_pos":[1,0],"inner_tiles":[16,1]}'"#)]
pub struct Unpack {
    #[command(flatten)]
    conversion: Conversion,

    /// The shape of the array before it was packed
    #[arg(long, value_name = "5,6", value_parser = parse_shape)]
    shape: Box<[usize]>,
}

impl Unpack {
    pub fn run(self) -> Result<(), Failure> {
        self.conversion.run(|array, encoding| array.unpack(encoding, &self.shape))
    }
}

#[derive(Args)]
struct Conversion {
    /// The array to read
    #[arg(value_name = "IN.npy")]
    input: PathBuf,

    /// The file to write
    #[arg(value_name = "OUT.npy")]
    output: PathBuf,

    /// The layout: inner_dims_pos, inner_tiles, and perhaps outer_dims_perm and swizzle
    #[arg(long, value_name = "JSON", value_parser = parse_encoding)]
    encoding: Encoding,
}

impl Conversion {
    fn run(
        &self,
        convert: impl FnOnce(Array, &Encoding) -> Result<Array, NpyError>,
    ) -> Result<(), Failure> {
        let Self { input, output, encoding } = self;
        check_output(output, [input], "the output would overwrite the input")?;
        let array = File::open(input)
            .map_err(NpyError::Io)
            .and_then(Array::read)
            .and_then(|array| convert(array, encoding));
        let array = array.map_err(|error| Failure::bad_file(input, error))?;
        let file = File::create(output).map_err(|error| Failure::bad_file(output, error))?;
        array.write(file).map_err(|error| Failure::unwritten(output, error))
    }
}

/// Accepts an encoding as `query --json` prints it. Its `element_type` is ignored, since the file's
/// dtype decides.
fn parse_encoding(text: &str) -> serde_json::Result<Encoding> {
    let mut fields: Map<String, Json> = serde_json::from_str(text)?;
    fields.remove("element_type");
    serde_json::from_value(fields.into())
}

/// Accepts `5,6`, `5x6`, `(5, 6)` and `[5, 6]`.
fn parse_shape(text: &str) -> Result<Box<[usize]>, &'static str> {
    let sizes = text.trim_matches(['(', ')', '[', ']', ' ']).split_terminator([',', 'x']);
    let shape: Result<_, _> = sizes.map(|size| size.trim().parse()).collect();
    shape.map_err(|_| "expected whole numbers with commas between them, such as 5,6")
}
