util.func public @main(%a: T) -> T {
  %b = util.global.load immutable @weights : T
  %c = flow.tensor.reshape %b : T -> T
  %d = flow.dispatch @tilewright::@tilewright.fc(%a, %c) : (T, T) -> T
  util.return %d : T
}
