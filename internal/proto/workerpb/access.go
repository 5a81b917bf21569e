package workerpb

// AccessProtocol is the name under which the Access service is called.
const AccessProtocol = "dev.howdah.Access"

// Signing returns the key that signs new tokens.
func (ring *BlockKeys) Signing() *BlockKeys_Key { return ring.Keys[len(ring.Keys)-1] }

// Secret returns the key with an id, or nil if it is unknown or has ended.
func (ring *BlockKeys) Secret(id uint32, nowMs int64) []byte {
	for _, key := range ring.GetKeys() {
		if key.Id == id && (key.UntilMs == 0 || nowMs < key.UntilMs) {
			return key.Secret
		}
	}
	return nil
}
