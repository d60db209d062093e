package dev.cuprite.tests.conformance;

import java.util.function.Predicate;
import java.util.stream.IntStream;

/** Warp operations, and the cooperative groups that are built on them. */
final class WarpTest extends Expressions {
  WarpTest() {
    integer("__shfl_sync(~0u, a, b)", in -> in.atLane(in.b & 31).a);
    integer("__shfl_sync(~0u, A, b, 8)", in -> in.atLane((in.lane & ~7) | (in.b & 7)).wideA);
    integer(
        "__shfl_up_sync(~0u, a, 3, 16)", in -> in.atLane(in.lane - (in.lane % 16 < 3 ? 0 : 3)).a);
    exact("__shfl_down_sync(~0u, X, 5)", in -> in.atLane(in.lane + (in.lane < 27 ? 5 : 0)).wideX);
    exact("__shfl_xor_sync(~0u, x, 9)", in -> in.atLane(in.lane ^ 9).x);
    integer("__shfl_xor_sync(~0u, a, 8, 8)", in -> in.atLane(in.lane & ~8).a);
    integer(
        "lane < 10 ? __shfl_sync(0x3ff, a, 9) : __shfl_sync(~0x3ffu, b, 10)",
        in -> in.lane < 10 ? in.atLane(9).a : in.atLane(10).b);
    integer("__ballot_sync(~0u, a & 4)", in -> ballot(in, other -> (other.a & 4) != 0));
    integer(
        "lane & 1 ? __ballot_sync(0xaaaaaaaa, a < 0) : 0",
        in -> in.lane % 2 * (ballot(in, other -> other.a < 0) & 0xaaaaaaaaL));
    integer("__any_sync(~0u, a == 0)", in -> ballot(in, other -> other.a == 0) != 0 ? 1 : 0);
    integer("__all_sync(~0u, a != 0)", in -> ballot(in, other -> other.a == 0) == 0 ? 1 : 0);
    integer(
        "__match_any_sync(~0u, A & 0x100000003)",
        in -> ballot(in, other -> ((other.wideA ^ in.wideA) & 0x100000003L) == 0));
    integer(
        "[&] { int all; return __match_all_sync(~0u, i / 48, &all) & (all ? 7 : 0); }()",
        in -> in.atLane(0).index / 48 == in.atLane(31).index / 48 ? 7 : 0);
    integer("__reduce_add_sync(~0u, a)", in -> values(in, 0, 32).sum());
    integer("__reduce_min_sync(~0u, a)", in -> values(in, 0, 32).min().orElseThrow());
    integer(
        "__reduce_xor_sync(~0u, u)", in -> unsigned(values(in, 0, 32).reduce(0, (a, b) -> a ^ b)));
    integer("(__syncwarp(), __activemask())", in -> 0xffffffffL);

    integer(
        "block.thread_rank() * 1000 + block.size()", in -> in.index % THREADS * 1000L + THREADS);
    integer(
        "tile.meta_group_rank() * 100 + tile.meta_group_size()",
        in -> in.index % THREADS / 8 * 100L + 16);
    integer("tile.shfl_down(a, 2)", in -> in.atLane(in.lane + (in.lane % 8 < 6 ? 2 : 0)).a);
    integer("shuffled_triple(tile, a)", in -> Integer.sum(3, in.atLane((in.lane & ~7) + 5).a));
    integer("tile.ballot(a < 0)", in -> ballot(in, other -> other.a < 0) >> (in.lane & ~7) & 0xff);
    integer("cg::tiled_partition(block, 4).thread_rank()", in -> in.lane % 4);
    integer(
        "cg::reduce(tile, a, cg::greater<int>())",
        in -> values(in, in.lane & ~7, (in.lane | 7) + 1).max().orElseThrow());
    integer("cg::inclusive_scan(tile, a)", in -> values(in, in.lane & ~7, in.lane + 1).sum());
    integer("cg::exclusive_scan(tile, a)", in -> values(in, in.lane & ~7, in.lane).sum());
    integer(
        "cg::labeled_partition(cg::tiled_partition<32>(block), a & 3).size()",
        in -> Long.bitCount(ballot(in, other -> ((other.a ^ in.a) & 3) == 0)));
    integer(
        "cg::binary_partition(cg::tiled_partition<32>(block), a < 0).shfl(lane, 0)",
        in -> Long.numberOfTrailingZeros(ballot(in, other -> (other.a ^ in.a) >= 0)));
  }

  private static long ballot(In in, Predicate<In> vote) {
    return IntStream.range(0, 32)
        .filter(lane -> vote.test(in.atLane(lane)))
        .mapToLong(lane -> 1L << lane)
        .sum();
  }

  private static IntStream values(In in, int firstLane, int endLane) {
    return IntStream.range(firstLane, endLane).map(lane -> in.atLane(lane).a);
  }
}
