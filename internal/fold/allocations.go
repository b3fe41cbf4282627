package fold

func (s *State) foldAllocations(*View, Options) {}
