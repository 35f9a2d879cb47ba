//! The workloads that ship with Tilewright, as CSV.

const BUILT_IN: [(&str, &str); 9] = [
    ("bert-base", include_str!("../../workloads/bert-base.csv")),
    ("llama-prefill", include_str!("../../workloads/llama-prefill.csv")),
    ("llama-decode", include_str!("../../workloads/llama-decode.csv")),
    ("smollm2-135m-q4", include_str!("../../workloads/smollm2-135m-q4.csv")),
    ("mistral-7b-q4", include_str!("../../workloads/mistral-7b-q4.csv")),
    ("resnet-50", include_str!("../../workloads/resnet-50.csv")),
    ("resnet-50-conv", include_str!("../../workloads/resnet-50-conv.csv")),
    ("mobilenet-v2", include_str!("../../workloads/mobilenet-v2.csv")),
    ("hpc-small", include_str!("../../workloads/hpc-small.csv")),
];

/// The names of the built-in workloads.
pub fn built_in_names() -> impl Iterator<Item = &'static str> {
    BUILT_IN.iter().map(|&(name, _)| name)
}

pub(super) fn csv(name: &str) -> Option<&'static str> {
    BUILT_IN.iter().find(|&&(known, _)| known == name).map(|&(_, csv)| csv)
}
