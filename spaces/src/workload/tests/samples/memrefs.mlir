#accesses = [
  affine_map<(m, n, k) -> (m, k)>,
  affine_map<(m, n, k) -> (n, k)>,
  affine_map<(m, n, k) -> (m, n)>
]
#trait = {
  doc = "C(m, n) += A(m, k) * B(n, k)",
  indexing_maps = #accesses,
  iterator_types = ["parallel", "parallel", "reduction"]
}
#window = strided<[64, 1], offset: ?>
!real = f32
!left = memref<12x20x!real, #window>
!sum = memref<12x28x!real>
memref.global "private" constant @weights : memref<28x20xf32> = dense<0.5>
func.func @step(%a: !left,
                %c: !sum) {
  %zero = arith.constant 0.0 : !real
  %b = memref.get_global @weights : memref<28x20xf32>
  affine.for %i = 0 to 8 {
    linalg.fill ins(%zero : !real) outs(%c : !sum)
    linalg.generic #trait
        ins(%a, %b : !left, memref<28x20xf32>)
        outs(%c : !sum) {
      ^bb0(%x: f32, %y: f32, %sum: f32):
        %product = arith.mulf %x, %y : f32
        %next = arith.addf %sum, %product : f32
        linalg.yield %next : f32
    }
  }
  return
}
