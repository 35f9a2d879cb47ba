fn main() {
    tilewright_results::Build::from_lock("tilewright.lock").workload("model.csv").generate();
}
