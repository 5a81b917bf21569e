import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.URI;
import java.util.Arrays;
import java.util.Random;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hdfs.DFSOutputStream;
import org.apache.hadoop.hdfs.DistributedFileSystem;
import org.apache.hadoop.hdfs.protocol.DatanodeInfo;

/**
 * Writes files in every way that a pipeline allows, and throws unless each reads back.
 *
 * <p>"streams" flushes, appends and truncates, and prints the files' checksums. "faults" prints
 * "kill WORKER_ID" or "restart" and waits for a line that says it is done.
 */
public final class Pipelines {
  private static final int BLOCK_BYTES = 1 << 20;
  private static final Random RANDOM = new Random(1);
  private static final BufferedReader STDIN = new BufferedReader(new InputStreamReader(System.in));

  private final DistributedFileSystem fs;
  private final Path path;
  private final ByteArrayOutputStream written = new ByteArrayOutputStream();
  private FSDataOutputStream out;

  private Pipelines(DistributedFileSystem fs, String name) throws IOException {
    this.fs = fs;
    path = new Path("/pipelines/" + name);
    out = fs.create(path, true, 4096, (short) 3, BLOCK_BYTES);
  }

  public static void main(String[] args) throws Exception {
    if (args[0].equals("streams")) {
      streams("CRC32C", 512);
      streams("CRC32", 4096);
    } else {
      faults();
    }
    System.exit(0); // without closing the streams that were abandoned
  }

  private static DistributedFileSystem connect(String... settings) throws IOException {
    Configuration conf = new Configuration();
    for (int i = 0; i < settings.length; i += 2) {
      conf.set(settings[i], settings[i + 1]);
    }
    URI uri = FileSystem.getDefaultUri(conf);
    return (DistributedFileSystem) FileSystem.newInstance(uri, conf);
  }

  private static void streams(String type, int chunkBytes) throws Exception {
    DistributedFileSystem fs =
        connect("dfs.checksum.type", type, "dfs.bytes-per-checksum", Integer.toString(chunkBytes));
    DistributedFileSystem composite = connect("dfs.checksum.combine.mode", "COMPOSITE_CRC");
    Pipelines file = new Pipelines(fs, type);
    for (int round = 0; round < 12; round++) {
      for (int step = 0; step < 6; step++) {
        file.write(RANDOM.nextInt(1 << RANDOM.nextInt(10 + round)));
        if (RANDOM.nextBoolean()) {
          file.out.hflush();
        } else {
          file.out.hsync();
        }
        file.verify();
      }
      file.write(RANDOM.nextInt(1000));
      file.out.close();
      if (round % 4 == 3) {
        file.truncate(file.written.size() - RANDOM.nextInt(file.written.size() / 3));
      }
      file.verify();
      for (long length : new long[] {file.written.size(), file.written.size() / 2 + 1}) {
        System.out.printf(
            "%d %s %s%n",
            length,
            fs.getFileChecksum(file.path, length),
            composite.getFileChecksum(file.path, length));
      }
      file.out = fs.append(file.path);
    }
    file.out.close();
  }

  private static void faults() throws Exception {
    // By default only some writers replace a lost node, and they go on if that fails.
    String policy = "dfs.client.block.write.replace-datanode-on-failure.";
    String[] replaceAlways = {policy + "policy", "ALWAYS", policy + "best-effort", "false"};
    for (int lost = 0; lost < 3; lost++) {
      Pipelines file = new Pipelines(connect(replaceAlways), "streaming-" + lost);
      file.write(700 + lost * 200_000);
      file.out.hflush();
      file.kill(lost);
      file.write(300_000);
      file.out.hsync();
      if (file.pipeline().length != 3) {
        throw new AssertionError("not replaced: " + Arrays.toString(file.pipeline()));
      }
      file.verify();
      file.write(BLOCK_BYTES);
      file.out.close();
      file.verify();
      ask("restart");

      file = new Pipelines(connect(), "closing-" + lost);
      file.write(700);
      file.out.hflush();
      file.kill(lost);
      file.out.close();
      file.out = file.fs.append(file.path);
      file.write(700);
      file.out.close();
      file.verify();
      ask("restart");
    }

    for (int size : new int[] {3, 400_000}) {
      Pipelines file = new Pipelines(connect(), "abandoned-" + size);
      file.write(size);
      file.out.hflush();
      for (int node = 0; node < 3; node++) {
        file.kill(node);
      }
      ask("restart");
      file.verify();
      DistributedFileSystem successor = connect();
      successor.recoverLease(file.path);
      file.awaitClosed();
      file.out = successor.append(file.path);
      file.write(1);
      file.out.close();
      file.verify();
    }
  }

  private static void ask(String request) throws IOException {
    System.out.println(request);
    STDIN.readLine();
  }

  private DatanodeInfo[] pipeline() {
    return ((DFSOutputStream) out.getWrappedStream()).getPipeline();
  }

  private void kill(int node) throws IOException {
    ask("kill " + pipeline()[node].getDatanodeUuid());
  }

  private void write(int size) throws IOException {
    byte[] data = new byte[size];
    RANDOM.nextBytes(data);
    out.write(data);
    written.write(data);
  }

  private void truncate(int length) throws Exception {
    byte[] data = written.toByteArray();
    written.reset();
    written.write(data, 0, length);
    fs.truncate(path, length);
    awaitClosed();
  }

  private void awaitClosed() throws Exception {
    for (int waited = 0; !fs.isFileClosed(path); waited += 50) {
      if (waited > 60_000) {
        throw new AssertionError(path + " stays open");
      }
      Thread.sleep(50);
    }
  }

  private void verify() throws IOException {
    byte[] want = written.toByteArray();
    try (FSDataInputStream in = fs.open(path)) {
      int from = want.length / 3;
      byte[] middle = new byte[from];
      in.readFully(from, middle);
      byte[] all = in.readAllBytes();
      if (!Arrays.equals(all, want) || !Arrays.equals(middle, 0, from, want, from, 2 * from)) {
        throw new AssertionError(path + ": wrote " + want.length + " bytes, read " + all.length);
      }
    }
  }
}
