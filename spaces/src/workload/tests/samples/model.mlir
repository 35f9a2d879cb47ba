#by_row = affine_map<(m, n, k) -> (m, k)>
module {
  util.global private @fixed = dense<1.0> : tensor<6x4xf32>
  util.global private mutable @state : tensor<6x4xf32>
  util.func public @main(%x: tensor<?x4xf32>, %y: tensor<3x5x4xf32>, %c: tensor<?x6xf32>) {
    %zero = arith.constant 0.000000e+00 : f32
    %w = util.global.load @fixed : tensor<6x4xf32>
    %s = util.global.load @state : tensor<6x4xf32>
    %0 = tensor.empty(%rows) : tensor<?x6xf32>
    %1 = linalg.fill ins(%zero : f32) outs(%0 : tensor<?x6xf32>) -> tensor<?x6xf32>
    %2 = linalg.matmul
      indexing_maps = [#by_row, affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>]
      ins(%x, %w : tensor<?x4xf32>, tensor<6x4xf32>)  // the weights
      outs(%1 : tensor<?x6xf32>) -> tensor<?x6xf32>
    %3 = linalg.matmul_transpose_b ins(%x, %s : tensor<?x4xf32>, tensor<6x4xf32>) outs(%c : tensor<?x6xf32>) -> tensor<?x6xf32>
    %4 = tensor.empty() : tensor<3x4x6xf32>
    %5 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d2, d1)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%w : tensor<6x4xf32>) outs(%4 : tensor<3x4x6xf32>) {
    ^bb0(%in: f32, %out: f32):
      %n = arith.negf %in : f32
      linalg.yield %n : f32
    } -> tensor<3x4x6xf32>
    %6 = arith.constant dense<0.0> : tensor<3x5x6xf32>
    %7 = linalg.batch_matmul ins(%y, %5 : tensor<3x5x4xf32>, tensor<3x4x6xf32>) outs(%6 : tensor<3x5x6xf32>) -> tensor<3x5x6xf32>
    %8 = linalg.conv_1d ins(%p, %q : tensor<8xf32>, tensor<3xf32>) outs(%r : tensor<6xf32>) -> tensor<6xf32>
    util.return
  }
}
