package harness

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/howdah-dev/howdah/internal/wait"
)

var (
	//go:embed kafka.xml
	kafkaPOM []byte
	//go:embed sparkkafka.xml
	sparkKafkaPOM []byte
)

// InstallSparkKafka returns a folder of the jars with which Spark reads Kafka.
func InstallSparkKafka(ctx context.Context) (string, error) {
	return installJars(ctx, "sparkkafka", sparkKafkaPOM)
}

// Kafka is one Apache Kafka broker on loopback. The first of a cluster is also its controller.
type Kafka struct {
	// Address is the host:port on which it asks for neither TLS nor a password.
	Address string
	// Listeners holds the host:port of each that [KafkaOptions] named.
	Listeners map[string]string
	// Client is connected to Address. It sends a record to the partition that the record names.
	Client *kgo.Client
	// Admin makes, trims and deletes topics through Client.
	Admin *kadm.Client
	// Data is the folder of its logs.
	Data string

	processes  *Cluster
	command    []string // the arguments of java
	controller string   // host:port
}

// KafkaOptions add to a plain broker.
type KafkaOptions struct {
	// Listeners names further security protocols to listen with, such as SASL_SSL.
	Listeners []string
	// Properties are further lines of server.properties.
	Properties string
	// Join makes it the second broker of another's cluster, with the id 2.
	Join *Kafka
}

const kafkaProperties = `
controller.listener.names=CONTROLLER
auto.create.topics.enable=false
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
log.cleaner.backoff.ms=200
log.cleaner.dedupe.buffer.size=4194304
`

func installKafka(ctx context.Context) (string, error) { return installJars(ctx, "kafka", kafkaPOM) }

// StartKafka installs Apache Kafka and starts a broker with no topics.
func StartKafka(ctx context.Context, options KafkaOptions) (*Kafka, error) {
	jars, err := installKafka(ctx)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "kafka-")
	if err != nil {
		return nil, err
	}
	guard, err := startGuard("kill -KILL 0")
	if err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	k := &Kafka{Listeners: map[string]string{}, Data: filepath.Join(dir, "data"), processes: &Cluster{Dir: dir, guard: guard}}
	if err := k.start(ctx, jars, options); err != nil {
		return nil, errors.Join(fmt.Errorf("start Kafka: %w", err), k.Stop())
	}
	return k, nil
}

func (k *Kafka) start(ctx context.Context, jars string, options KafkaOptions) error {
	properties, err := k.writeProperties(options)
	if err != nil {
		return err
	}
	hostsFile, err := loopbackHosts()
	if err != nil {
		return err
	}
	java := slices.Concat((&Java{hostsFile: hostsFile}).options(), strings.Fields(BriefOptions),
		[]string{"-Xmx512m", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", filepath.Join(jars, "*")})
	format := []string{"kafka.tools.StorageTool", "format", "--cluster-id", "howdah-test", "--config", properties}
	if err := run(ctx, "java", slices.Concat(java, format)...); err != nil {
		return err
	}
	if k.Client, err = kgo.NewClient(kgo.SeedBrokers(k.Address), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.MetadataMinAge(50*time.Millisecond)); err != nil {
		return err
	}
	k.Admin, k.command = kadm.NewClient(k.Client), append(java, "kafka.Kafka", properties)
	return k.Launch(ctx)
}

// Kill ends the broker at once, and leaves its data.
func (k *Kafka) Kill() error {
	if err := syscall.Kill(k.processes.PIDs[0], syscall.SIGKILL); err != nil {
		return err
	}
	<-k.processes.daemons[0].exited
	k.processes.PIDs, k.processes.daemons = nil, nil
	return nil
}

// Launch starts a broker that was killed, and waits until it answers.
func (k *Kafka) Launch(ctx context.Context) error {
	if err := k.processes.startDaemon(exec.Command("java", k.command...), filepath.Join(k.processes.Dir, "broker.log")); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	for k.Client.Ping(ctx) != nil {
		if err := errors.Join(k.processes.crashed(), wait.Sleep(ctx, 100*time.Millisecond)); err != nil {
			return err
		}
	}
	return nil
}

func (k *Kafka) writeProperties(options KafkaOptions) (path string, _ error) {
	protocols := append([]string{"PLAINTEXT"}, options.Listeners...)
	addresses, err := freeAddresses(len(protocols) + 1)
	if err != nil {
		return "", err
	}
	var listeners, meanings []string
	for i, protocol := range protocols {
		k.Listeners[protocol] = addresses[i]
		listeners, meanings = append(listeners, protocol+"://"+addresses[i]), append(meanings, protocol+":"+protocol)
	}
	k.Address = addresses[0]
	k.controller = addresses[len(protocols)]
	role := "node.id=1\nprocess.roles=broker,controller\nlisteners=CONTROLLER://" + k.controller + ","
	if options.Join != nil {
		k.controller, role = options.Join.controller, "node.id=2\nprocess.roles=broker\nlisteners="
	}
	text := fmt.Sprintf(`%s%s
advertised.listeners=%[2]s
listener.security.protocol.map=CONTROLLER:PLAINTEXT,%[3]s
controller.quorum.voters=1@%[4]s
log.dirs=%[5]s`, role, strings.Join(listeners, ","), strings.Join(meanings, ","), k.controller, k.Data)
	path = filepath.Join(k.processes.Dir, "server.properties")
	return path, os.WriteFile(path, []byte(text+kafkaProperties+options.Properties), 0o600)
}

// Send adds values to a topic, dealing them to its first partitions in turn. It makes the topic if there is none.
func (k *Kafka) Send(ctx context.Context, topic string, partitions int, values ...string) error {
	if _, err := k.Admin.CreateTopic(ctx, int32(partitions), 1, nil, topic); err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
		return err
	}
	records := make([]*kgo.Record, len(values))
	for i, value := range values {
		records[i] = &kgo.Record{Topic: topic, Partition: int32(i % partitions), Value: []byte(value)}
	}
	return k.Client.ProduceSync(ctx, records...).FirstErr()
}

// Stop ends the broker and deletes its data.
func (k *Kafka) Stop() error {
	if k.Client != nil {
		k.Client.Close()
	}
	return k.processes.Stop()
}
