package dev.cuprite.tests.conformance;

import java.util.function.DoubleUnaryOperator;
import java.util.function.ToDoubleFunction;
import java.util.function.UnaryOperator;

final class NarrowFloatTest extends Expressions {
  NarrowFloatTest() {
    type("half", "h", "k", 10);
    type("bfloat16", "p", "q", 7);
  }

  private void type(String name, String first, String second, int fractionBits) {
    DoubleUnaryOperator nearest = value -> round(value, fractionBits, Math::rint);
    DoubleUnaryOperator floor = value -> round(value, fractionBits, Math::floor);
    ToDoubleFunction<In> a = in -> nearest.applyAsDouble(in.x);
    ToDoubleFunction<In> b = in -> nearest.applyAsDouble(in.y);
    UnaryOperator<String> code =
        text -> text.replace("$T", name).replace("$a", first).replace("$b", second);

    exact(first, a);
    exact(code.apply("__double2$T(X)"), in -> nearest.applyAsDouble(in.wideX));
    exact(code.apply("__float2$T_rd(x)"), in -> floor.applyAsDouble(in.x));
    exact(code.apply("__int2$T_rn(a)"), in -> nearest.applyAsDouble(in.a));
    exact(code.apply("__int2$T_rd(a >> lane)"), in -> floor.applyAsDouble(in.a >> in.lane));
    integer(code.apply("__$T2int_rz($a)"), in -> (int) a.applyAsDouble(in));
    exact(
        code.apply("$a + $b"),
        in -> nearest.applyAsDouble(a.applyAsDouble(in) + b.applyAsDouble(in)));
    exact(
        code.apply("__hmul($a, $b)"),
        in -> nearest.applyAsDouble(a.applyAsDouble(in) * b.applyAsDouble(in)));
    exact(
        code.apply("__hfma($a, $b, $a)"),
        in ->
            nearest.applyAsDouble(
                Math.fma(a.applyAsDouble(in), b.applyAsDouble(in), a.applyAsDouble(in))));
    exact(code.apply("hfloor($a)"), in -> Math.floor(a.applyAsDouble(in)));
    exact(code.apply("__habs(-$a)"), in -> Math.abs(a.applyAsDouble(in)));
    integer(code.apply("$a < $b"), in -> a.applyAsDouble(in) < b.applyAsDouble(in) ? 1 : 0);
    integer(code.apply("$a != $b"), in -> a.applyAsDouble(in) != b.applyAsDouble(in) ? 1 : 0);
    integer(code.apply("__hgeu($a, $b)"), in -> a.applyAsDouble(in) < b.applyAsDouble(in) ? 0 : 1);
    exact(
        code.apply("__high2float(__hsub2(__floats2$T2_rn(y, x), __$T2$T2($b)))"),
        in -> nearest.applyAsDouble(a.applyAsDouble(in) - b.applyAsDouble(in)));
    exact(code.apply("__shfl_xor_sync(~0u, $a, 1)"), in -> a.applyAsDouble(in.atLane(in.lane ^ 1)));
  }

  private static double round(double value, int fractionBits, DoubleUnaryOperator toInteger) {
    if (!Double.isFinite(value)) {
      return value;
    }
    int maxExponent = (1 << (14 - fractionBits)) - 1;
    double unit =
        Math.scalb(1.0, Math.max(Math.getExponent(value), 1 - maxExponent) - fractionBits);
    double rounded = toInteger.applyAsDouble(value / unit) * unit;
    double largest = Math.scalb(2 - Math.scalb(1.0, -fractionBits), maxExponent);
    if (Math.abs(rounded) <= largest) {
      return rounded;
    }
    boolean outwards = toInteger.applyAsDouble(Math.copySign(0.75, value)) != 0;
    return Math.copySign(outwards ? Double.POSITIVE_INFINITY : largest, value);
  }
}
