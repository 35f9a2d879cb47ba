mod kernels {
    include!("for_rust/kernels.rs");
}

fn main() {
    let mut c = [0.0; 64];
    kernels::square::run(&[1.0; 64], &[1.0; 64], &mut c).unwrap();
    assert_eq!(c, [8.0; 64]);
}
