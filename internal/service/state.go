package service

import (
	"sync"

	"sluice/internal/blocks"
	"sluice/internal/config"
	"sluice/internal/config/files"
	"sluice/internal/passes"
	"sluice/internal/synced"
)

// storeFor is where the state of that name is kept: in Redis, or else beside the state file.
func (s *service) storeFor(name string) synced.Store {
	if s.redis != nil {
		return synced.InRedis(s.redis, name)
	}
	return synced.InFile(besideStateFile(s.started.stateFile, name))
}

// besideStateFile returns the path of a file that goes with the state file. It follows
// links, since one may lead out of a read-only folder, as in the image.
func besideStateFile(stateFile, name string) string {
	links := files.Links(stateFile)
	return links[len(links)-1] + "." + name
}

// loadState loads the blocks and the secrets of the passes. It does both at once, since
// either may have to wait for a store that hangs.
func (s *service) loadState(cfg *config.Config) {
	var loading sync.WaitGroup
	loading.Go(func() { s.sharePasses(cfg) })
	s.blocks = blocks.Open(s.running, s.storeFor("blocks"), s.proxy.SetBlocks, s.log)
	loading.Wait()
}

// sharePasses starts to share the secrets with the first config that has a challenge.
func (s *service) sharePasses(cfg *config.Config) {
	if !s.sharingPasses && cfg.Proxy.Challenges() {
		s.sharingPasses = true
		passes.Share(s.running, s.storeFor("passes"), s.proxy.SetPassSecrets, s.log)
	}
}
