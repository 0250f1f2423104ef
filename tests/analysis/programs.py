"""Programs whose simplification is easy to get wrong: aliasing, mutation, and control flow around both."""

SOURCE = """
class Total:
    def __init__(self, start: Tensor):
        self.value = start
        self.count = 0

    def add(self, x: Tensor):
        self.value = torch.cat([self.value, x])
        self.count += 1

def write_through_view(x: Tensor, n: int):
    y = x.clone()
    y[0].fill_(n)
    return y * 2

def write_in_branch(x: Tensor, n: int):
    y = x.clone()
    row = y[1]
    if n > 1:
        row.zero_()
    return y

def write_to_input(x: Tensor, n: int):
    x.t().add_(n)
    return n

def small_tensor_written_through_view(x: Tensor, n: int):
    sizes = torch.tensor([2, 3])
    sizes[:1].add_(1)
    return torch.zeros(int(sizes[0]))

def small_tensor_written_in_loop(x: Tensor, n: int):
    size = torch.tensor(1)
    total = torch.zeros(0)
    while bool(x.sum() < 50):
        total = torch.zeros(int(size))
        size.add_(1)
        x = x.abs() + 3
    return total

def reshaped_in_place(x: Tensor, n: int):
    a = x.clone()
    b = a if bool(x.sum() > -100) else x.clone()
    b.unsqueeze_(0)
    return a + 1, b + 1

def reshaped_through_same_object(x: Tensor, n: int):
    a = x.clone()
    a.contiguous().unsqueeze_(0)
    return a + 1

def reshaped_in_a_list(x: Tensor, n: int):
    a = x.clone()
    items: List[Tensor] = []
    if bool(x.sum() > -100):
        items.append(a)
    else:
        items.append(a + 1)
    a.unsqueeze_(0)
    return items[0] + 1

def append_in_branch(x: Tensor, n: int):
    parts = [x]
    if bool(x[0, 0] > 0):
        parts.append(x + 1)
    return torch.cat(parts)

def append_in_loop(x: Tensor, n: int):
    parts = [x]
    for i in range(n):
        parts.append(parts[-1][:, : i + 1] + 1)
    return torch.cat(parts, 1)

def two_names_for_a_list(x: Tensor, n: int):
    a = [x]
    b = a
    b.append(x)
    return torch.stack(a)

def growing_in_a_loop(x: Tensor, n: int):
    while x.size(0) < 10 and bool(x.sum() > -1000):
        x = torch.cat([x, x])
    return x

def swapped_in_a_loop(x: Tensor, n: int):
    a, b, c = x, x[0], x[0, 0]
    for _ in range(n):
        a, b, c = b + 1, c + 1, a + 1
    return a, b, c

def dict_in_branch(x: Tensor, n: int):
    found = {"a": x}
    if bool(x[0, 0] > 0):
        found["a"] = x[:1]
        found["b"] = x
    return found["a"], len(found)

def popped(x: Tensor, n: int):
    stack = [x, x[0], x[:1]]
    while len(stack) > max(n, 1):
        x = x + stack.pop()
    return x, stack

def optional_result(x: Tensor, n: int):
    best: Optional[Tensor] = None
    for i in range(x.size(0)):
        if bool(x[i].sum() > 0):
            best = x[i]
    return x if best is None else best + 1

def early_exits(x: Tensor, n: int):
    for i in range(5):
        if i == n:
            continue
        if bool(x.sum() > 4):
            break
        if i > 3:
            return x[0]
        x = x + 1
    return x
"""

ALIASED_CONTAINERS = """
def either_list(x: Tensor, n: int):
    a, b = [x], [x]
    chosen = a if bool(x.sum() > -100) else b
    chosen.append(x)
    return torch.cat(a)

def list_in_a_list(x: Tensor, n: int):
    inner = [x]
    outer = [inner]
    if bool(x.sum() > -100):
        outer.append([x])
    outer[0].append(x)
    return torch.cat(inner)

def object_in_a_loop(x: Tensor, n: int):
    total = Total(x)
    for _ in range(n):
        total.add(x)
    return total.value, total.count
"""
