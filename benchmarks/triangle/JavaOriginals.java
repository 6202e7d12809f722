import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * Times the authors' ThinkD and WRS classes, from jars on the class path, on changes already in memory.
 * Arguments: a file of int32 (u, v, sign) rows, the method, its rate or budget, the number of seeds.
 * Prints the seconds and estimate of each seed, then the heap bytes that the last counter retains.
 */
public class JavaOriginals {
  static Object counter;

  static double run(int[] rows, String method, double size, int seed) {
    if (method.equals("wrs")) {
      wrs.WRSDel wrs = new wrs.WRSDel((int) size, 0.1, seed);
      for (int i = 0; i < rows.length; i += 3) wrs.processEdge(rows[i], rows[i + 1], rows[i + 2] > 0);
      counter = wrs;
      return wrs.getGlobalTriangle();
    }
    // Without clamping at zero, which would bias the estimate.
    thinkd.ThinkD thinkd = method.equals("thinkd-acc")
        ? new thinkd.ThinkDAcc((int) size, seed, false)
        : new thinkd.ThinkDFast(size, seed, false);
    for (int i = 0; i < rows.length; i += 3) {
      if (rows[i + 2] > 0) thinkd.processAddition(rows[i], rows[i + 1]);
      else thinkd.processDeletion(rows[i], rows[i + 1]);
    }
    counter = thinkd;
    return thinkd.getGlobalTriangle();
  }

  // The compiler that launched this file leaves garbage, which goes only once its cleaners have run.
  static long heapInUse() throws InterruptedException {
    for (int i = 0; i < 8; i++) {
      System.gc();
      Thread.sleep(50);
    }
    return Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
  }

  public static void main(String[] args) throws Exception {
    byte[] bytes = Files.readAllBytes(Path.of(args[0]));
    int[] rows = new int[bytes.length / 4];
    ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN).asIntBuffer().get(rows);
    for (int seed = 0; seed < Integer.parseInt(args[3]); seed++) {
      long started = System.nanoTime();
      double estimate = run(rows, args[1], Double.parseDouble(args[2]), seed);
      System.out.println("run " + (System.nanoTime() - started) / 1e9 + " " + estimate);
    }
    long with = heapInUse();
    counter = null;
    System.out.println("bytes " + (with - heapInUse()));
    // Or the input could be freed between the two readings, and count as the counter's.
    java.lang.ref.Reference.reachabilityFence(bytes);
    java.lang.ref.Reference.reachabilityFence(rows);
  }
}
