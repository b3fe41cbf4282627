package fold

func (s *State) foldUsage(*View, Options) {}
