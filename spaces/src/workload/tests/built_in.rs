//! The built-in workloads, checked against their models' published sizes.

use tilewright_kernels::Step;

use super::*;

fn total(name: &str, of: impl Fn(&Problem) -> f64) -> f64 {
    let workload = Workload::read([name], |warning| panic!("{warning}")).unwrap();
    workload.items().iter().map(|item| item.weight * of(&item.problem)).sum()
}

fn flops(problem: &Problem) -> f64 {
    problem.largest_sizes().flops()
}

#[test]
fn all_read_without_a_warning() {
    assert!(built_in_names().all(|name| total(name, flops) > 0.0));
}

#[test]
fn bert_base_has_the_published_operation_count() {
    let (tokens, width) = (128.0, 768.0);
    let layer = 24.0 * tokens * width * width + 4.0 * tokens * tokens * width;
    assert_eq!(total("bert-base", flops), 12.0 * layer + 2.0 * width * width);
}

#[test]
fn resnet_50_has_the_published_4_09_billion_multiply_adds() {
    assert_eq!((total("resnet-50", flops) / 2e7).round(), 409.0);
}

#[test]
fn resnet_50_as_convolutions_has_the_same_products() {
    assert_eq!(total("resnet-50-conv", flops), total("resnet-50", flops));
    assert_eq!(total("resnet-50-conv", |it| f64::from(it.conv.is_some())), 53.0);
}

#[test]
fn mobilenet_v2_has_the_published_300_million_multiply_adds() {
    assert_eq!((total("mobilenet-v2", flops) / 2e6).floor(), 300.0);
    assert_eq!(total("mobilenet-v2", |it| f64::from(it.conv.is_some())), 52.0);
    assert_eq!(total("mobilenet-v2", |it| f64::from(it.epilogue.0.contains(&Step::Add))), 10.0);
}

#[test]
fn the_decoders_have_their_published_numbers_of_weights() {
    let weights = |it: &Problem| f64::from(it.const_b) * (it.n.largest() * it.k.largest()) as f64;
    let embeddings = 32000.0 * 2048.0;
    for name in ["llama-prefill", "llama-decode"] {
        assert_eq!(((total(name, weights) + embeddings) / 1e6).round(), 1100.0);
    }
    // The small one uses its embeddings for its last product too.
    assert_eq!((total("smollm2-135m-q4", weights) / 1e5).floor(), 1344.0);
    assert_eq!(((total("mistral-7b-q4", weights) + 32000.0 * 4096.0) / 1e7).round(), 724.0);
}
