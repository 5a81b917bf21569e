import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.*;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.*;
import org.apache.hadoop.io.DataOutputBuffer;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.security.Credentials;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.records.*;
import org.apache.hadoop.yarn.client.api.*;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.exceptions.YarnException;

/**
 * A small framework on Apache's YarnClient, AMRMClient and NMClient, which prints what it sees.
 *
 * <p>"client DIR" stages a script in DIR, and runs it under a managed master and an unmanaged one.
 */
public class YarnFramework {
  static final Configuration conf = new YarnConfiguration();
  static final Resource SIZE = Resource.newInstance(256, 1);

  public static void main(String[] args) throws Exception {
    Path script = new Path(args[1], "task.sh");
    if (args[0].equals("master")) {
      Credentials credentials = UserGroupInformation.getCurrentUser().getCredentials();
      master(script, "secret " + new String(credentials.getSecretKey(new Text("word")), StandardCharsets.UTF_8));
      return;
    }
    try (FSDataOutputStream out = script.getFileSystem(conf).create(script)) {
      out.writeBytes("#!/bin/sh\necho \"$1 $GREETING\" >&2\nexit 3\n");
    }
    try (YarnClient yarn = YarnClient.createYarnClient()) {
      yarn.init(conf);
      yarn.start();
      System.out.println("nodes " + yarn.getNodeReports(NodeState.RUNNING).size() + " of " + yarn.getYarnClusterMetrics().getNumNodeManagers());

      String java = System.getProperty("java.home") + "/bin/java";
      ApplicationSubmissionContext managed = submission(yarn, java + " <ADD_OPENS> -Xmx200m -XX:TieredStopAtLevel=1 YarnFramework master " + args[1]);
      ApplicationId id = yarn.submitApplication(managed);
      while (yarn.getApplicationReport(id).getFinishTime() == 0) {
        Thread.sleep(50);
      }
      print("managed", yarn.getApplicationReport(id));

      id = yarn.submitApplication(submission(yarn, "sleep 600"));
      yarn.killApplication(id);
      System.out.println("killed " + yarn.getApplicationReport(id).getYarnApplicationState());

      ApplicationSubmissionContext huge = submission(yarn, "true");
      huge.setResource(Resource.newInstance(1 << 30, 1));
      refused(() -> yarn.submitApplication(huge));
      refused(() -> yarn.getApplicationReport(ApplicationId.newInstance(1, 1)));

      ApplicationSubmissionContext unmanaged = submission(yarn, "");
      unmanaged.setUnmanagedAM(true);
      id = yarn.submitApplication(unmanaged);
      UserGroupInformation.getCurrentUser().addToken(yarn.getAMRMToken(id));
      master(script, "in the client");
      print("unmanaged", yarn.getApplicationReport(id));
      System.out.println("finished " + yarn.getApplications(Set.of("compat"), EnumSet.of(YarnApplicationState.FINISHED)).size());
    }
  }

  static ApplicationSubmissionContext submission(YarnClient yarn, String command) throws Exception {
    Credentials credentials = new Credentials();
    credentials.addSecretKey(new Text("word"), "swordfish".getBytes(StandardCharsets.UTF_8));
    DataOutputBuffer tokens = new DataOutputBuffer();
    credentials.writeTokenStorageToStream(tokens);
    ApplicationSubmissionContext context = yarn.createApplication().getApplicationSubmissionContext();
    context.setApplicationType("compat");
    context.setResource(SIZE);
    context.setAMContainerSpec(ContainerLaunchContext.newInstance(
        Map.of(), Map.of("CLASSPATH", System.getProperty("java.class.path")),
        List.of(command, "1><LOG_DIR>/stdout", "2><LOG_DIR>/stderr"), null, ByteBuffer.wrap(tokens.getData()), null));
    return context;
  }

  /** Runs the script in one container, stops a second and releases a third; the diagnostics say how each ended. */
  static void master(Path script, String note) throws Exception {
    try (AMRMClient<AMRMClient.ContainerRequest> rm = AMRMClient.createAMRMClient(); NMClient nm = NMClient.createNMClient()) {
      rm.init(conf);
      rm.start();
      nm.init(conf);
      nm.start();
      rm.registerApplicationMaster("localhost", -1, "");
      for (int i = 0; i < 3; i++) {
        rm.addContainerRequest(new AMRMClient.ContainerRequest(SIZE, null, null, Priority.newInstance(5)));
      }
      List<Container> containers = new ArrayList<>();
      while (containers.size() < 3) {
        containers.addAll(rm.allocate(0.1f).getAllocatedContainers());
      }
      for (AMRMClient.ContainerRequest met : List.copyOf(rm.getMatchingRequests(Priority.newInstance(5), "*", SIZE).get(0))) {
        rm.removeContainerRequest(met);
      }

      FileStatus file = script.getFileSystem(conf).getFileStatus(script);
      LocalResource resource = LocalResource.newInstance(
          URL.fromPath(file.getPath()), LocalResourceType.FILE, LocalResourceVisibility.APPLICATION, file.getLen(), file.getModificationTime());
      nm.startContainer(containers.get(0), ContainerLaunchContext.newInstance(
          Map.of("bin/task", resource), Map.of("GREETING", "{{WHOM}}<CPS>x", "WHOM", "world"),
          List.of("bin/task", "'\\$HOME'", "2><LOG_DIR>/stderr"), null, null, null));
      Container sleeper = containers.get(1);
      nm.startContainer(sleeper, ContainerLaunchContext.newInstance(Map.of(), Map.of(), List.of("sleep 600"), null, null, null));
      ContainerState before = nm.getContainerStatus(sleeper.getId(), sleeper.getNodeId()).getState();
      nm.stopContainer(sleeper.getId(), sleeper.getNodeId());
      rm.releaseAssignedContainer(containers.get(2).getId());

      Map<ContainerId, ContainerStatus> ended = new HashMap<>();
      while (ended.size() < 3) {
        rm.allocate(0.5f).getCompletedContainersStatuses().forEach(status -> ended.put(status.getContainerId(), status));
      }
      String[] lines = ended.get(containers.get(0).getId()).getDiagnostics().split("\n");
      rm.unregisterApplicationMaster(FinalApplicationStatus.SUCCEEDED, String.join(", ", note, before.toString(),
          containers.stream().map(c -> ended.get(c.getId()).getExitStatus()).toList().toString(), lines[lines.length - 1]), "");
    }
  }

  static void print(String label, ApplicationReport report) {
    System.out.println(label + " " + report.getYarnApplicationState() + " " + report.getFinalApplicationStatus() + ": " + report.getDiagnostics());
  }

  static void refused(java.util.concurrent.Callable<?> call) throws Exception {
    try {
      System.out.println("accepted " + call.call());
    } catch (YarnException e) {
      System.out.println("refused " + e.getClass().getSimpleName());
    }
  }
}
