package dev.cuprite.tests.conformance;

import java.math.BigDecimal;
import java.math.MathContext;
import java.util.function.DoubleBinaryOperator;
import java.util.function.DoubleUnaryOperator;

final class MathTest extends Expressions {
  MathTest() {
    functions();
    specialFunctions();
    roundings();
  }

  private void functions() {
    unary("sin", Math::sin);
    unary("cos", Math::cos);
    unary("tan", Math::tan);
    unary("asin", Math::asin);
    unary("acos", Math::acos);
    unary("atan", Math::atan);
    unary("sinh", Math::sinh);
    unary("cosh", Math::cosh);
    unary("tanh", Math::tanh);
    unary("exp", Math::exp);
    unary("exp2", a -> Math.pow(2, a));
    unary("exp10", a -> Math.pow(10, a));
    unary("expm1", Math::expm1);
    unary("log", Math::log);
    unary("log2", a -> Math.log(a) / Math.log(2));
    unary("log10", Math::log10);
    unary("log1p", Math::log1p);
    unary("cbrt", Math::cbrt);
    unary("rcbrt", a -> 1 / Math.cbrt(a));
    unary("rsqrt", a -> 1 / Math.sqrt(a));
    binary("atan2", Math::atan2);
    binary("hypot", Math::hypot);
    binary("pow", (a, b) -> a == 1 || (a == -1 && Double.isInfinite(b)) ? 1 : Math.pow(a, b));
    exact("sqrt(x)", in -> (float) Math.sqrt(in.x));

    exact("x / y", in -> in.x / in.y);
    exact("fmodf(x, y)", in -> in.x % in.y);
    exact("fmaf(x, y, x)", in -> Math.fma(in.x, in.y, in.x));
    exact("floorf(x)", in -> Math.floor(in.x));
    exact("ceil(X)", in -> Math.ceil(in.wideX));
    exact("rintf(x)", in -> Math.rint(in.x));
    exact("roundf(x)", in -> Math.copySign(Math.floor(Math.abs(in.x) + 0.5), in.x));
    exact(
        "fminf(x, y)",
        in -> Float.isNaN(in.x) ? in.y : Float.isNaN(in.y) ? in.x : Math.min(in.x, in.y));
    exact(
        "max(x, y)",
        in -> Float.isNaN(in.x) ? in.y : Float.isNaN(in.y) ? in.x : Math.max(in.x, in.y));
    exact("__saturatef(x) + 1", in -> (in.x > 0 ? Math.min(in.x, 1) : 0) + 1);
    integer(
        "isnan(x) + 2 * isinf(X) * isinf(X)",
        in -> Float.isNaN(in.x) ? 1 : Double.isInfinite(in.wideX) ? 2 : 0);
  }

  /** Java lacks these, so each is held to a series, or to the function that it inverts. */
  private void specialFunctions() {
    real(Kind.FLOAT, "erff(lane / 8.f)", in -> erf(in.lane / 8.0).doubleValue());
    real(Kind.DOUBLE, "erfc(lane / 8.)", in -> erfc(in.lane / 8.0));
    real(
        Kind.DOUBLE,
        "erfcx(lane / 8.)",
        in -> Math.exp(in.lane * in.lane / 64.0) * erfc(in.lane / 8.0));
    real(Kind.FLOAT, "normcdff(lane / -8.f)", in -> erfc(in.lane / 8.0 / Math.sqrt(2)) / 2);
    real(Kind.DOUBLE, "erfinv(erf((lane - 16) / 16.))", in -> (in.lane - 16) / 16.0);
    real(Kind.DOUBLE, "erfcinv(erfc(lane * .75 + 1))", in -> in.lane * 0.75 + 1);
    real(Kind.DOUBLE, "normcdfinv(normcdf(-1. - lane))", in -> -1.0 - in.lane);
    real(Kind.DOUBLE, "tgamma(lane + 2.) / tgamma(lane + 1.)", in -> in.lane + 1.0);
    real(Kind.FLOAT, "sinpif(lane / 64.f + 1000)", in -> Math.sin(Math.PI * in.lane / 64));
    real(Kind.DOUBLE, "cospi(lane / 128. - 1001)", in -> -Math.cos(Math.PI * in.lane / 128));
    real(Kind.FLOAT, "norm3df(lane, 2, 3)", in -> Math.sqrt(in.lane * in.lane + 13.0));
    real(Kind.DOUBLE, "cyl_bessel_i0(1.)", in -> 1.2660658777520084);
  }

  private void roundings() {
    exact("__fadd_rn(__fmul_rn(x, y), x)", in -> in.x * in.y + in.x);
    exact("__fmul_rd(x, y)", in -> down((double) in.x * in.y));
    exact("__fmul_ru(x, y)", in -> -down(-(double) in.x * in.y));
    exact("__double2float_rz(X)", in -> Math.copySign(down(Math.abs(in.wideX)), in.wideX));
    exact("__int2float_rd(a)", in -> down(in.a));
    exact("__uint2float_ru(u)", in -> -down(-(double) in.u));
    exact("__ll2double_rn(A)", in -> (double) in.wideA);
    integer("__float2int_rn(x)", in -> (int) Math.rint(in.x));
    integer("__float2int_rz(x)", in -> (int) in.x);
    integer("__float2uint_ru(x)", in -> (long) Math.max(0, Math.min(Math.ceil(in.x), 0xffffffffL)));
    integer(
        "__double2ll_rd(X)",
        in -> Double.isNaN(in.wideX) ? Long.MIN_VALUE : (long) Math.floor(in.wideX));
    integer(
        "__double2int_rz(X)", in -> Double.isNaN(in.wideX) ? Integer.MIN_VALUE : (int) in.wideX);
    integer("__double2hiint(lane)", in -> Double.doubleToLongBits(in.lane) >> 32);
    exact("__int_as_float(a)", in -> Float.intBitsToFloat(in.a));
  }

  private void unary(String name, DoubleUnaryOperator meaning) {
    real(Kind.FLOAT, name + "f(x)", in -> meaning.applyAsDouble(in.x));
    real(Kind.DOUBLE, name + "(X)", in -> meaning.applyAsDouble(in.wideX));
  }

  private void binary(String name, DoubleBinaryOperator meaning) {
    real(Kind.FLOAT, name + "f(x, y)", in -> meaning.applyAsDouble(in.x, in.y));
    real(Kind.DOUBLE, name + "(X, Y)", in -> meaning.applyAsDouble(in.wideX, in.wideY));
  }

  private static float down(double value) {
    float nearest = (float) value;
    return nearest > value ? Math.nextDown(nearest) : nearest;
  }

  private static double erfc(double value) {
    return BigDecimal.ONE.subtract(erf(value)).doubleValue();
  }

  private static BigDecimal erf(double value) {
    MathContext digits = MathContext.DECIMAL128;
    BigDecimal power = new BigDecimal(value);
    BigDecimal step = power.multiply(power).negate();
    BigDecimal sum = BigDecimal.ZERO;
    for (long n = 0; n < 100; n++) {
      sum = sum.add(power.divide(BigDecimal.valueOf(2 * n + 1), digits), digits);
      power = power.multiply(step).divide(BigDecimal.valueOf(n + 1), digits);
    }
    BigDecimal twoOverRootPi = new BigDecimal("1.128379167095512573896158903121545");
    return sum.multiply(twoOverRootPi);
  }
}
