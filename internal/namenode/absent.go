package namenode

import (
	"context"

	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/namenode/namespace"
	"github.com/howdah-dev/howdah/internal/proto"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
)

// Features of Apache's that Howdah lacks. A question about one is told that
// none is set, and a change is refused. Any other unknown call gets
// RpcNoSuchMethodException.

// hotPolicy is Apache's default, all replicas on disk, and the only one here.
var hotPolicy = &hdfspb.BlockStoragePolicy{
	PolicyId: new(uint32(7)), Name: new("HOT"), CreationPolicy: &hdfspb.StorageTypes{StorageTypes: []hdfspb.StorageType{hdfspb.StorageType_DISK}},
}

var refusedCalls = map[string][]string{
	"storage policies": {"setStoragePolicy", "unsetStoragePolicy", "satisfyStoragePolicy"},
	"cache pools":      {"addCachePool", "modifyCachePool", "removeCachePool", "addCacheDirective", "modifyCacheDirective", "removeCacheDirective"},
	"encryption zones": {"createEncryptionZone", "reencryptEncryptionZone"},
	"symbolic links":   {"createSymlink"},
	"erasure coding": {
		"unsetErasureCodingPolicy", "addErasureCodingPolicies", "removeErasureCodingPolicy",
		"enableErasureCodingPolicy", "disableErasureCodingPolicy", "getECTopologyResultForPolicies",
	},
}

func errUnsupported(feature string) error {
	return ipc.Errorf(ipc.UnsupportedOperationException, "Howdah does not support %s", feature)
}

// absentFeatures are the methods whose arguments do not matter.
func absentFeatures() (methods []proto.Method) {
	type nothing = hdfspb.MsyncRequest
	answer := func(name string, err error) {
		methods = append(methods, proto.NewMethod(name, func(context.Context, *nothing) (*nothing, error) { return &nothing{}, err }))
	}
	for feature, names := range refusedCalls {
		for _, name := range names {
			answer(name, errUnsupported(feature))
		}
	}
	return methods
}

func (n *NameNode) GetStoragePolicy(ctx context.Context, r *hdfspb.GetStoragePolicyRequest) (*hdfspb.GetStoragePolicyResponse, error) {
	return &hdfspb.GetStoragePolicyResponse{StoragePolicy: hotPolicy}, n.view(ctx, func(v namespace.View) error { return v.CheckAccess(r.GetPath(), namespace.Read) })
}

func (n *NameNode) GetStoragePolicies(context.Context, *hdfspb.GetStoragePoliciesRequest) (*hdfspb.GetStoragePoliciesResponse, error) {
	return &hdfspb.GetStoragePoliciesResponse{Policies: []*hdfspb.BlockStoragePolicy{hotPolicy}}, nil
}

func (n *NameNode) GetErasureCodingPolicy(ctx context.Context, r *hdfspb.GetErasureCodingPolicyRequest) (*hdfspb.GetErasureCodingPolicyResponse, error) {
	return &hdfspb.GetErasureCodingPolicyResponse{}, n.view(ctx, func(v namespace.View) error { return v.CheckAccess(r.GetSrc(), namespace.Read) })
}

// SetErasureCodingPolicy accepts plain replication, which MapReduce asks for at every submission.
func (n *NameNode) SetErasureCodingPolicy(ctx context.Context, r *hdfspb.SetErasureCodingPolicyRequest) (*hdfspb.SetErasureCodingPolicyResponse, error) {
	if r.GetEcPolicyName() != "replication" {
		return nil, errUnsupported("erasure coding")
	}
	return &hdfspb.SetErasureCodingPolicyResponse{}, n.view(ctx, func(v namespace.View) error { return v.CheckAccess(r.GetSrc(), namespace.Write) })
}

func (n *NameNode) GetEZForPath(context.Context, *hdfspb.GetEZForPathRequest) (*hdfspb.GetEZForPathResponse, error) {
	return &hdfspb.GetEZForPathResponse{}, nil
}

func (n *NameNode) GetErasureCodingPolicies(context.Context, *hdfspb.GetErasureCodingPoliciesRequest) (*hdfspb.GetErasureCodingPoliciesResponse, error) {
	return &hdfspb.GetErasureCodingPoliciesResponse{}, nil
}

func (n *NameNode) GetErasureCodingCodecs(context.Context, *hdfspb.GetErasureCodingCodecsRequest) (*hdfspb.GetErasureCodingCodecsResponse, error) {
	return &hdfspb.GetErasureCodingCodecsResponse{}, nil
}

func (n *NameNode) ListCacheDirectives(context.Context, *hdfspb.ListCacheDirectivesRequest) (*hdfspb.ListCacheDirectivesResponse, error) {
	return &hdfspb.ListCacheDirectivesResponse{HasMore: new(false)}, nil
}

func (n *NameNode) ListCachePools(context.Context, *hdfspb.ListCachePoolsRequest) (*hdfspb.ListCachePoolsResponse, error) {
	return &hdfspb.ListCachePoolsResponse{HasMore: new(false)}, nil
}

func (n *NameNode) ListEncryptionZones(context.Context, *hdfspb.ListEncryptionZonesRequest) (*hdfspb.ListEncryptionZonesResponse, error) {
	return &hdfspb.ListEncryptionZonesResponse{HasMore: new(false)}, nil
}

func (n *NameNode) ListReencryptionStatus(context.Context, *hdfspb.ListReencryptionStatusRequest) (*hdfspb.ListReencryptionStatusResponse, error) {
	return &hdfspb.ListReencryptionStatusResponse{HasMore: new(false)}, nil
}

func (n *NameNode) GetFsECBlockGroupStats(context.Context, *hdfspb.GetFsECBlockGroupStatsRequest) (*hdfspb.GetFsECBlockGroupStatsResponse, error) {
	none := new(uint64(0))
	return &hdfspb.GetFsECBlockGroupStatsResponse{
		LowRedundancy: none, CorruptBlocks: none, MissingBlocks: none, BlocksInFuture: none, PendingDeletionBlocks: none,
		HighestPrioLowRedundancyBlocks: none, BadlyDistributedBlocks: none,
	}, nil
}
