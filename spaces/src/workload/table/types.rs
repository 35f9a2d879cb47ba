//! What frameworks, languages and BLAS libraries call the types of elements.

/// Our name for each type, and its other names. Complex types are here only to be refused.
const SPELLINGS: [(&str, &str); 10] = [
    ("f32", "float32 fp32 float single s real real4 r4 32f sp"),
    ("f64", "float64 fp64 double doubleprecision d real8 r8 64f dp"),
    ("f16", "float16 fp16 half h 16f hp"),
    ("bf16", "bfloat16 16bf"),
    ("i8", "int8 s8 si8 qint8 8i"),
    ("u8", "uint8 ui8 quint8 8u"),
    ("i32", "int32 s32 qint32 32i"),
    ("u4", "uint4"),
    ("c64", "complex complex64 c"),
    ("c128", "complex128 doublecomplex z"),
];

/// What stands before the type in `cuda_r_32f` or `DT_FLOAT`, and after it in `f32_r` or `int8_t`.
const PREFIXES: [&str; 5] = ["cuda_r_", "hip_r_", "r_", "dt_", "rocblas_datatype_"];
const SUFFIXES: [&str; 2] = ["_r", "_t"];

/// Our name for the type, if it is a known one. A routine such as `cblas_dgemm` stands for its
/// type.
pub(super) fn canonical(text: &str) -> Option<&'static str> {
    let word = text.to_lowercase();
    // Python prints `<class 'numpy.float32'>` and `dtype('float32')`, and ONNX `tensor(float)`.
    let word = word.split('\'').nth(1).unwrap_or(&word).trim_start_matches("tensor(");
    let word = word.rsplit("::").next()?.rsplit('.').next()?;
    let word = PREFIXES.iter().find_map(|it| word.strip_prefix(it)).unwrap_or(word);
    let word = SUFFIXES.iter().find_map(|it| word.strip_suffix(it)).unwrap_or(word);
    let routine = word.split_once("gem").filter(|(_, rest)| rest.starts_with(['m', 'v']));
    let word = routine.map_or(Some(word), |(before, _)| letter_of_routine(before))?;
    let word = word.replace("kind=", "").replace(['_', '-', ' ', '*', '(', ')'], "");
    let is_spelt =
        |&&(ours, others): &&(&str, &str)| ours == word || others.split(' ').any(|it| it == word);
    SPELLINGS.iter().find(is_spelt).map(|&(ours, _)| ours)
}

/// The `d` of `cblas_d` or `cublasd`.
fn letter_of_routine(start: &str) -> Option<&str> {
    let letter = start.rsplit('_').next()?;
    Some(letter.rsplit("blas").next()?).filter(|letter| letter.len() == 1)
}
