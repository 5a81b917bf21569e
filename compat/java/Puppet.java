import java.io.BufferedReader;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.util.Base64;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileAlreadyExistsException;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Options.Rename;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hdfs.DistributedFileSystem;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.protocol.AlreadyBeingCreatedException;
import org.apache.hadoop.ipc.RemoteException;

/**
 * Makes Apache's HDFS client do what ../faultload tells it. It prints a loopback port, on which
 * each connection is a client of its own that answers a line for a line, and ends with its input.
 */
public final class Puppet {
  private static final Configuration CONF = new HdfsConfiguration();

  private DistributedFileSystem fs = connect();
  private FSDataOutputStream out;

  private Puppet() throws IOException {}

  public static void main(String[] args) throws IOException {
    ServerSocket server = new ServerSocket(0, 0, InetAddress.getLoopbackAddress());
    System.out.println(server.getLocalPort());
    new Thread(() -> accept(server)).start();
    System.in.readAllBytes();
    Runtime.getRuntime().halt(0);
  }

  private static DistributedFileSystem connect() throws IOException {
    return (DistributedFileSystem) FileSystem.newInstance(CONF);
  }

  private static void accept(ServerSocket server) {
    try (Socket socket = server.accept()) {
      new Thread(() -> accept(server)).start();
      BufferedReader requests =
          new BufferedReader(new InputStreamReader(socket.getInputStream(), StandardCharsets.UTF_8));
      PrintStream replies = new PrintStream(socket.getOutputStream(), true, StandardCharsets.UTF_8);
      Puppet puppet = new Puppet();
      for (String line; (line = requests.readLine()) != null; ) {
        replies.print(puppet.answer(line.split(" ")) + "\n");
      }
    } catch (IOException e) {
      e.printStackTrace();
    }
  }

  private String answer(String[] words) {
    try {
      return "ok " + obey(words);
    } catch (IOException | RuntimeException e) {
      Exception cause = e instanceof RemoteException remote ? remote.unwrapRemoteException() : e;
      if (cause instanceof FileNotFoundException) {
        return "missing";
      }
      if (cause instanceof FileAlreadyExistsException || cause instanceof AlreadyBeingCreatedException) {
        return "exists";
      }
      return "failed " + cause.toString().replace('\n', ' ');
    }
  }

  private Object obey(String[] words) throws IOException {
    switch (words[0]) {
      case "create" -> out = fs.create(new Path(words[1]), false, 4096, (short) 3, Long.parseLong(words[2]));
      case "append" -> out = fs.append(new Path(words[1]));
      case "write" -> out.write(Base64.getDecoder().decode(words[1]));
      case "sync" -> out.hsync();
      case "close" -> out.close();
      case "abandon" -> {
        fs.getClient().closeAllFilesBeingWritten(true);
        fs.close();
        fs = connect();
      }
      case "rename" ->
          fs.rename(new Path(words[1]), new Path(words[2]), Boolean.parseBoolean(words[3]) ? Rename.OVERWRITE : Rename.NONE);
      case "remove" -> {
        if (!fs.delete(new Path(words[1]), false)) {
          throw new FileNotFoundException();
        }
      }
      case "recover" -> {
        return fs.recoverLease(new Path(words[1]));
      }
      case "read" -> {
        try (FSDataInputStream in = fs.open(new Path(words[1]))) {
          return Base64.getEncoder().encodeToString(in.readAllBytes());
        }
      }
      case "list" -> {
        StringBuilder files = new StringBuilder();
        for (FileStatus file : fs.listStatus(new Path(words[1]))) {
          files.append(file.getPath().getName()).append('=').append(file.getBlockSize()).append(' ');
        }
        return files;
      }
      default -> throw new IllegalArgumentException(words[0]);
    }
    return "";
  }
}
