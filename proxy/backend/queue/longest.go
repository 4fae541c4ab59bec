package queue

// longestFirst is a heap whose first client has the most waiting requests.
type longestFirst []*clientQueue

func (h longestFirst) Len() int           { return len(h) }
func (h longestFirst) Less(i, j int) bool { return h[i].waiters.Len() > h[j].waiters.Len() }

func (h longestFirst) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (h *longestFirst) Push(x any) {
	c := x.(*clientQueue)
	c.index = len(*h)
	*h = append(*h, c)
}

func (h *longestFirst) Pop() any {
	last := len(*h) - 1
	c := (*h)[last]
	(*h)[last] = nil
	*h = (*h)[:last]
	return c
}
