package dev.cuprite.tests.conformance;

import java.math.BigInteger;
import java.util.function.IntBinaryOperator;
import java.util.stream.IntStream;

final class IntegerIntrinsicsTest extends Expressions {
  IntegerIntrinsicsTest() {
    integer("__popc(u)", in -> Integer.bitCount(in.a));
    integer("__popcll(A)", in -> Long.bitCount(in.wideA));
    integer("__clz(a)", in -> Integer.numberOfLeadingZeros(in.a));
    integer("__clzll(A)", in -> Long.numberOfLeadingZeros(in.wideA));
    integer("__ffs(a)", in -> (Integer.numberOfTrailingZeros(in.a) + 1) % 33);
    integer("__ffsll(A)", in -> (Long.numberOfTrailingZeros(in.wideA) + 1) % 65);
    integer("__brev(u)", in -> unsigned(Integer.reverse(in.a)));
    integer("__brevll(A)", in -> Long.reverse(in.wideA));
    integer(
        "(int)__fns(u, lane, 2)",
        in ->
            IntStream.range(in.lane, 32)
                .filter(bit -> ((in.a >> bit) & 1) != 0)
                .skip(1)
                .findFirst()
                .orElse(-1));
    integer(
        "__byte_perm(u, v, 0x4123)",
        in -> unsigned((Integer.reverseBytes(in.a) & 0xffffff) | (in.b << 24)));
    integer("__funnelshift_l(u, u, v)", in -> unsigned(Integer.rotateLeft(in.a, in.b)));
    integer("__funnelshift_r(u, u, v)", in -> unsigned(Integer.rotateRight(in.a, in.b)));
    integer("__funnelshift_lc(0, u, v)", in -> in.v < 32 ? unsigned(in.u << in.v) : 0);
    integer("__funnelshift_rc(u, 0, v)", in -> in.v < 32 ? in.u >> in.v : 0);
    integer("__mulhi(a, b)", in -> ((long) in.a * in.b) >> 32);
    integer("__umulhi(u, v)", in -> (in.u * in.v) >>> 32);
    integer("__mul64hi(A, B)", in -> Math.multiplyHigh(in.wideA, in.wideB));
    integer(
        "__umul64hi(A, B)", in -> big(in.wideA).multiply(big(in.wideB)).shiftRight(64).longValue());
    integer("__mul24(a, b)", in -> (int) ((long) (in.a << 8 >> 8) * (in.b << 8 >> 8)));
    integer("__umul24(u, v)", in -> unsigned((in.u & 0xffffff) * (in.v & 0xffffff)));
    integer("__rhadd(a, b)", in -> Math.floorDiv(1L + in.a + in.b, 2));
    integer("__uhadd(u, v)", in -> (in.u + in.v) / 2);
    integer("__sad(a, b, c)", in -> unsigned(Math.abs((long) in.a - in.b) + in.c));
    integer("__usad(u, v, c)", in -> unsigned(Math.abs(in.u - in.v) + in.c));
    integer("min(a, v)", in -> Math.min(in.u, in.v));
    integer("max(A, B)", in -> Math.max(in.wideA, in.wideB));
    integer("abs(a | 1)", in -> Math.abs((long) (in.a | 1)));
    integer(
        "__dp4a(a, b, c)",
        in ->
            Integer.sum(
                in.c,
                IntStream.range(0, 4)
                    .map(i -> (byte) (in.a >> (8 * i)) * (byte) (in.b >> (8 * i)))
                    .sum()));
    integer(
        "__dp2a_hi(u, v, 0u)",
        in -> (in.u & 0xffff) * ((in.v >> 16) & 0xff) + (in.u >> 16) * (in.v >> 24));
    lanes("__vadd4(u, v)", 8, false, Integer::sum);
    lanes("__vaddus4(u, v)", 8, false, (a, b) -> Math.min(a + b, 255));
    lanes("__vsubss2(u, v)", 16, true, (a, b) -> Math.max(-32768, Math.min(a - b, 32767)));
    lanes("__vabsdiffs4(u, v)", 8, true, (a, b) -> Math.abs(a - b));
    lanes("__vavgu2(u, v)", 16, false, (a, b) -> (a + b + 1) / 2);
    lanes("__vavgs4(u, v)", 8, true, (a, b) -> (a + b + Integer.signum(a + b)) / 2);
    lanes("__vmaxs4(u, v)", 8, true, Math::max);
    lanes("__vcmpeq4(u, v)", 8, false, (a, b) -> a == b ? -1 : 0);
    lanes("__vsetltu2(u, v)", 16, false, (a, b) -> a < b ? 1 : 0);
    lanes("__vabs4(u)", 8, true, (a, b) -> Math.abs(a));
  }

  private static BigInteger big(long bits) {
    return new BigInteger(Long.toUnsignedString(bits));
  }

  private void lanes(String expression, int width, boolean signed, IntBinaryOperator meaning) {
    int mask = (1 << width) - 1;
    integer(
        expression,
        in -> {
          int result = 0;
          for (int shift = 0; shift < 32; shift += width) {
            int a = in.a << (32 - width - shift) >> (32 - width);
            int b = in.b << (32 - width - shift) >> (32 - width);
            result |=
                (meaning.applyAsInt(signed ? a : a & mask, signed ? b : b & mask) & mask) << shift;
          }
          return unsigned(result);
        });
  }
}
