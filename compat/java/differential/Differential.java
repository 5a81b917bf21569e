import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.apache.log4j.Level;
import org.apache.log4j.Logger;

/**
 * Sends the same random operations to Apache HDFS and to Howdah, and reports where they differ.
 *
 * <p>The arguments are the two URIs, the first seed, the number of rounds and the operations in
 * each. It prints "count KIND SENT SUCCEEDED" for each kind of operation, and then each round's
 * first difference with what led to it. The first round plays in the root, alone; the others play
 * side by side in folders of their own, so that the waits for Apache's heartbeats overlap.
 */
public final class Differential {
  private static final int ROUNDS_AT_ONCE = 24;

  private Differential() {}

  public static void main(String[] args) throws Exception {
    Logger.getRootLogger().setLevel(Level.FATAL); // the client logs each refused write
    Side apache = new Side(args[0]);
    Side howdah = new Side(args[1]);
    int firstSeed = Integer.parseInt(args[2]);
    int length = Integer.parseInt(args[4]);

    List<Round> rounds = new ArrayList<>(List.of(new Round(apache, howdah, firstSeed, "")));
    for (int seed = firstSeed + 1; rounds.size() < Integer.parseInt(args[3]); seed++) {
      rounds.add(new Round(apache, howdah, seed, "/round" + seed));
    }
    play(rounds.subList(0, 1), length, apache, howdah);
    play(rounds.subList(1, rounds.size()), length, apache, howdah);

    Map<String, Round.Count> counts = new TreeMap<>();
    rounds.forEach(round -> round.counts.forEach((kind, n) -> counts.merge(kind, n, Round.Count::plus)));
    counts.forEach((kind, n) -> System.out.printf("count %s %d %d%n", kind, n.sent(), n.succeeded()));
    rounds.forEach(round -> System.out.print(round.report()));
    System.exit(0); // without waiting for the clients' threads
  }

  private static void play(List<Round> rounds, int length, Side apache, Side howdah) throws Exception {
    Side.Events apacheEvents = apache.watch();
    Side.Events howdahEvents = howdah.watch();
    ExecutorService pool = Executors.newFixedThreadPool(ROUNDS_AT_ONCE);
    List<Future<?>> playing = new ArrayList<>();
    for (Round round : rounds) {
      playing.add(pool.submit(() -> round.play(length)));
    }
    pool.shutdown();
    for (Future<?> round : playing) {
      round.get();
    }
    List<String> want = apacheEvents.drain();
    List<String> got = howdahEvents.drain();
    rounds.forEach(round -> round.compareEvents(want, got));
  }
}
