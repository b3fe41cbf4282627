package nvml

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestQueueOfSlowCallsNeverTimesOutOrOverlaps(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lock := newCallLock(time.Second)
		begin := time.Now()
		var calls sync.WaitGroup
		for range 8 {
			calls.Go(func() {
				if !lock.run(func() { time.Sleep(900 * time.Millisecond) }) {
					t.Error("a call timed out")
				}
			})
		}
		calls.Wait()
		if took := time.Since(begin); took != 8*900*time.Millisecond {
			t.Errorf("eight calls took %v", took)
		}
	})
}

func TestHungCallIsWaitedForOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lock := newCallLock(time.Second)
		recovered := make(chan struct{})
		go lock.run(func() { <-recovered })
		synctest.Wait()

		begin := time.Now()
		for range 3 {
			if lock.run(func() { t.Error("the call was made without the lock") }) {
				t.Error("the call counts as made")
			}
		}
		if waited := time.Since(begin); waited != time.Second {
			t.Errorf("waited for %v", waited)
		}

		close(recovered)
		synctest.Wait()
		if !lock.run(func() {}) {
			t.Error("the lock stays blocked")
		}
	})
}
