// Repairs for ../overflow.dsl.

action relink(at, i, p) { page_number(link_slot(at, i)) = p; touch_page(page_of(at)); }

repair overflow_link
    mend "link it to page {h}" likely "the unowned chain there has the length that it lacks, and is one bit away" {
        need(is_power_of_two(page_number(link_slot(at, i)) ^ h) and count((.at) in completions) == 1);
        need(not is_zero(page(page_of(link_slot(at, i)))));
        relink(at, i, h);
    }
    mend "link it to page {h}, and keep the value, which may be garbled"
        guess "the unowned chain there has the length that it lacks, but may be another's"
        { need(not is_zero(page(page_of(link_slot(at, i))))); relink(at, i, h); }
    discard "link it to page {h}, with a page of zeros in its value"
        likely "the unowned chain there has the length that it lacks" { relink(at, i, h); };

repair overflow_end
    mend "end it there" likely "it has all its pages, and its end is one bit away"
        { need(is_power_of_two(page_number(link_slot(at, pages_needed(at))))); relink(at, pages_needed(at), 0); }
    mend "end it there, and keep the value, which may be garbled"
        guess "it has all its pages, but more than the link may be damaged"
        { relink(at, pages_needed(at), 0); };
