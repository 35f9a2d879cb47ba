#all = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>
module {
  util.func public @block(%x: tensor<1x4x8x8xf32>) -> tensor<1x4x4x4xf32> {
    %zero = arith.constant 0.000000e+00 : f32
    %w = arith.constant dense<0.5> : tensor<4x4x3x3xf32>
    %taps = arith.constant dense<0.25> : tensor<4x2x2xf32>
    %b = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
    %padded = tensor.pad %x low[0, 0, 1, 1] high[0, 0, 1, 1] {
    ^bb0(%n: index, %c: index, %h: index, %v: index):
      tensor.yield %zero : f32
    } : tensor<1x4x8x8xf32> to tensor<1x4x10x10xf32>
    %0 = tensor.empty() : tensor<1x4x8x8xf32>
    %1 = linalg.broadcast ins(%b : tensor<4xf32>) outs(%0 : tensor<1x4x8x8xf32>) dimensions = [0, 2, 3]
    %2 = linalg.conv_2d_nchw_fchw {dilations = dense<1> : vector<2xi64>, strides = dense<1> : vector<2xi64>} ins(%padded, %w : tensor<1x4x10x10xf32>, tensor<4x4x3x3xf32>) outs(%1 : tensor<1x4x8x8xf32>) -> tensor<1x4x8x8xf32>
    %3 = linalg.elementwise <add> ins(%2, %x : tensor<1x4x8x8xf32>, tensor<1x4x8x8xf32>) outs(%0 : tensor<1x4x8x8xf32>) -> tensor<1x4x8x8xf32>
    %4 = linalg.generic {indexing_maps = [#all, #all], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%3 : tensor<1x4x8x8xf32>) outs(%0 : tensor<1x4x8x8xf32>) {
    ^bb0(%in: f32, %out: f32):
      %above = arith.cmpf ugt, %in, %zero : f32
      %kept = arith.select %above, %in, %zero : f32
      linalg.yield %kept : f32
    } -> tensor<1x4x8x8xf32>
    %5 = tensor.empty() : tensor<1x4x4x4xf32>
    %6 = linalg.fill ins(%zero : f32) outs(%5 : tensor<1x4x4x4xf32>) -> tensor<1x4x4x4xf32>
    %7 = linalg.depthwise_conv_2d_nchw_chw {strides = dense<2> : vector<2xi64>} ins(%4, %taps : tensor<1x4x8x8xf32>, tensor<4x2x2xf32>) outs(%6 : tensor<1x4x4x4xf32>) -> tensor<1x4x4x4xf32>
    util.return %7 : tensor<1x4x4x4xf32>
  }
}
