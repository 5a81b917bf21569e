import java.io.IOException;
import java.net.URI;
import java.security.PrivilegedExceptionAction;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.DFSClient;
import org.apache.hadoop.hdfs.DFSInotifyEventInputStream;
import org.apache.hadoop.hdfs.inotify.Event;
import org.apache.hadoop.hdfs.inotify.EventBatch;
import org.apache.hadoop.security.UserGroupInformation;

/**
 * One cluster, with a client for each user. They are DFSClients, the layer below FileSystem, so
 * that odd paths reach the server as they are spelt.
 */
final class Side {
  static final String SUPERUSER = "admin";
  static final List<String> USERS = List.of("alice", "bob", "carol", SUPERUSER);

  private final Map<String, DFSClient> clients = new HashMap<>();
  /** A superuser whose file checksums are composite CRCs. */
  final DFSClient composite;

  Side(String uri) throws IOException, InterruptedException {
    Configuration conf = new Configuration();
    // A DataNode of Apache's reports a block only after it has acknowledged it.
    conf.set("dfs.client.block.write.locateFollowingBlock.initial.delay.ms", "5");
    conf.set("dfs.client.block.write.locateFollowingBlock.retries", "14");
    conf.set("dfs.client.block.write.replace-datanode-on-failure.policy", "NEVER");
    for (String user : USERS) {
      clients.put(user, connect(uri, user, conf));
    }
    Configuration compositeConf = new Configuration(conf);
    compositeConf.set("dfs.checksum.combine.mode", "COMPOSITE_CRC");
    composite = connect(uri, SUPERUSER, compositeConf);
  }

  private static DFSClient connect(String uri, String user, Configuration conf) throws IOException, InterruptedException {
    PrivilegedExceptionAction<DFSClient> connect = () -> new DFSClient(URI.create(uri), conf);
    return UserGroupInformation.createRemoteUser(user).doAs(connect);
  }

  DFSClient as(String user) {
    return clients.get(user);
  }

  DFSClient superuser() {
    return as(SUPERUSER);
  }

  /** Starts to listen for inotify's events. */
  Events watch() throws IOException {
    return new Events(superuser().getInotifyEventStream(), superuser());
  }

  record Events(DFSInotifyEventInputStream stream, DFSClient client) {
    /** Returns every event so far, and knows the last by a change of its own. */
    List<String> drain() throws Exception {
      String marker = "/last-event";
      client.mkdirs(marker, null, false);
      client.delete(marker, false);
      List<String> events = new ArrayList<>();
      while (true) {
        EventBatch batch = stream.take();
        for (Event event : batch.getEvents()) {
          if (event instanceof Event.CreateEvent created && created.getPath().equals(marker)) {
            return events;
          }
          events.add(Describe.event(event));
        }
      }
    }
  }
}
