import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.TreeMap;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hdfs.DistributedFileSystem;
import org.apache.hadoop.hdfs.protocol.CacheDirectiveInfo;
import org.apache.hadoop.hdfs.protocol.CachePoolInfo;
import org.apache.hadoop.ipc.RemoteException;

/** Small cases that trouble HDFS's users. The arguments are a URI and a case, which prints what it saw. */
public final class Cases {
  private static final Path FILE = new Path("/case");

  private interface Change {
    void make() throws IOException;
  }

  private Cases() {}

  public static void main(String[] args) throws Exception {
    Configuration conf = new Configuration();
    if (args[1].equals("closeOnce")) {
      conf.setInt("dfs.client.block.write.locateFollowingBlock.retries", 0);
    }
    DistributedFileSystem fs = (DistributedFileSystem) FileSystem.get(URI.create(args[0]), conf);
    switch (args[1]) {
      case "hsyncAndDie" -> hsyncAndDie(fs);
      case "recover" -> recover(fs);
      case "closeOnce" -> closeOnce(fs);
      case "absent" -> absent(fs);
      default -> throw new IllegalArgumentException("no case is called " + args[1]);
    }
  }

  private static void hsyncAndDie(DistributedFileSystem fs) throws IOException {
    FSDataOutputStream out = fs.create(FILE);
    out.writeBytes("abc");
    out.hsync();
    Runtime.getRuntime().halt(0); // no shutdown hook closes the file
  }

  private static void recover(DistributedFileSystem fs) throws IOException, InterruptedException {
    show(fs);
    for (int tries = 0; !fs.recoverLease(FILE) && tries < 60; tries++) {
      Thread.sleep(1000);
    }
    try (FSDataOutputStream out = fs.append(FILE)) {
      out.writeBytes("d");
    }
    show(fs);
  }

  private static void show(DistributedFileSystem fs) throws IOException {
    try (InputStream in = fs.open(FILE)) {
      System.out.println(new String(in.readAllBytes(), StandardCharsets.UTF_8) + (fs.isFileClosed(FILE) ? " closed" : " open"));
    }
  }

  private static void closeOnce(DistributedFileSystem fs) throws IOException {
    int whole = 0;
    for (int length = 1; length <= 200; length++) {
      Path path = new Path("/small/" + length);
      try (FSDataOutputStream out = fs.create(path)) {
        out.write(new byte[length]);
      }
      whole += fs.isFileClosed(path) && fs.getFileStatus(path).getLen() == length ? 1 : 0;
    }
    System.out.println(whole + " closed and whole");
  }

  private static void absent(DistributedFileSystem fs) throws IOException {
    Path dir = new Path("/absent");
    fs.mkdirs(dir);
    System.out.println("storage policy: " + fs.getStoragePolicy(dir).getName() + " of " + fs.getAllStoragePolicies().size());
    System.out.println("cache: " + fs.listCachePools().hasNext() + " " + fs.listCacheDirectives(null).hasNext());
    System.out.println("encryption: " + fs.getEZForPath(dir) + " " + fs.listEncryptionZones().hasNext() + " " + fs.getFileStatus(dir).isEncrypted());
    System.out.println("erasure coding: " + fs.getErasureCodingPolicy(dir) + " " + fs.getAllErasureCodingPolicies() + " "
        + new TreeMap<>(fs.getAllErasureCodingCodecs()) + " " + fs.getFileStatus(dir).isErasureCoded());

    String code = "RS-6-3-1024k";
    Path file = new Path(dir, "file");
    refused(() -> fs.setStoragePolicy(dir, "COLD"), () -> fs.unsetStoragePolicy(dir), () -> fs.satisfyStoragePolicy(dir),
        () -> fs.createFile(file).storagePolicyName("COLD").build());
    refused(() -> fs.addCachePool(new CachePoolInfo("pool")), () -> fs.modifyCachePool(new CachePoolInfo("pool")), () -> fs.removeCachePool("pool"),
        () -> fs.addCacheDirective(new CacheDirectiveInfo.Builder().setPath(dir).setPool("pool").build()), () -> fs.removeCacheDirective(1));
    refused(() -> fs.createEncryptionZone(dir, "key"));
    refused(() -> fs.setErasureCodingPolicy(dir, code), () -> fs.unsetErasureCodingPolicy(dir), () -> fs.enableErasureCodingPolicy(code),
        () -> fs.disableErasureCodingPolicy(code), () -> fs.removeErasureCodingPolicy(code), () -> fs.createFile(file).ecPolicyName(code).build());
    System.out.println("files made: " + fs.listStatus(dir).length);
  }

  /** Prints each different answer that some changes get. */
  private static void refused(Change... changes) {
    Arrays.stream(changes).map(change -> {
      try {
        change.make();
        return "accepted";
      } catch (RemoteException e) {
        return e.getClassName() + ": " + e.getMessage();
      } catch (IOException e) {
        return e.toString();
      }
    }).distinct().forEach(System.out::println);
  }
}
