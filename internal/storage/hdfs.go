package storage

import (
	"context"
	"slices"
	"strconv"

	"github.com/howdah-dev/howdah/hdfs"
)

// cluster is one HDFS. The client's own methods serve where they already fit.
type cluster struct {
	*hdfs.Client
	root Path
}

// HDFS returns the client behind a file system, or nil if it is not HDFS.
func HDFS(fsys FileSystem) *hdfs.Client {
	c, _ := fsys.(cluster)
	return c.Client
}

func (c cluster) WorkingDir() string { return c.Home() }

func (c cluster) info(i *hdfs.FileInfo) Info {
	return Info{
		Path: c.root.WithName(i.Path), ID: strconv.FormatUint(i.ID, 10), Size: i.Size(), Mode: i.Mode(), Owner: i.Owner, Group: i.Group,
		ModTime: i.ModTime(), AccessTime: i.AccessTime, Replication: i.Replication, BlockSize: i.BlockSize, HasACL: i.HasACL,
		ErasureCoded: i.ErasureCoded, Encrypted: i.Encrypted,
	}
}

func (c cluster) Stat(ctx context.Context, name string) (Info, error) {
	info, err := c.Client.Stat(ctx, name)
	if err != nil {
		return Info{}, err
	}
	return c.info(info), nil
}

func (c cluster) List(ctx context.Context, name string) (infos []Info, _ error) {
	for info, err := range c.Client.List(ctx, name) {
		if err != nil {
			return nil, err
		}
		infos = append(infos, c.info(info))
	}
	slices.SortFunc(infos, byName) // HDFS puts names beyond ASCII first
	return infos, nil
}

func (c cluster) Blocks(ctx context.Context, name string) ([]Block, error) {
	located, err := c.Client.Blocks(ctx, name)
	blocks := make([]Block, len(located))
	for i, block := range located {
		blocks[i] = Block{Offset: block.Offset, Length: block.Length}
		for _, replica := range block.Replicas {
			blocks[i].Hosts, blocks[i].Racks = append(blocks[i].Hosts, replica.Host), append(blocks[i].Racks, replica.Rack)
		}
	}
	return blocks, err
}

type clusterFile struct {
	*hdfs.File
	info Info
}

func (f clusterFile) Info() Info { return f.info }

func (c cluster) Open(ctx context.Context, name string) (File, error) {
	file, err := c.Client.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	return clusterFile{file, c.info(file.Info())}, nil
}

func (c cluster) Create(ctx context.Context, name string, options CreateOptions) (Writer, error) {
	return asWriter(c.Client.Create(ctx, name, hdfs.CreateOptions{
		Overwrite: options.Overwrite, Perm: options.Perm, Replication: options.Replication, BlockSize: options.BlockSize,
	}))
}

func (c cluster) Append(ctx context.Context, name string, newBlock bool) (Writer, error) {
	return asWriter(c.Client.Append(ctx, name, hdfs.AppendOptions{NewBlock: newBlock}))
}

func asWriter(w *hdfs.Writer, err error) (Writer, error) {
	if err != nil {
		return nil, err
	}
	return w, nil
}

func (c cluster) Rename(ctx context.Context, from, to string) error {
	return c.Client.Rename(ctx, from, to, hdfs.RenameOptions{})
}

func (c cluster) Replace(ctx context.Context, from, to string) error {
	return c.Client.Rename(ctx, from, to, hdfs.RenameOptions{Overwrite: true})
}

func (c cluster) Space(ctx context.Context, _ string) (Space, error) {
	space, err := c.Client.Space(ctx)
	return Space(space), err
}

var _ Editor = cluster{}
