"""Replies and the letter that each commits to; `-` is an abstention."""

import pytest

from ettc_lmms import extract

NUMBERS = ["12", "15", "18", "21", "24"]
TREES = ["oak", "elm", "ash"]
YES_NO = ["Yes", "No"]
TEN = [str(value) for value in range(100, 110)]


def read(reply, options=NUMBERS, **settings):
    index = extract(reply, options, **settings)
    return "-" if index is None else chr(ord("A") + index)


def cases(*rows):
    return pytest.mark.parametrize(("reply", "letter"), rows)


@cases(
    ("(A) 12 (B) 15 (C) 18 (D) 21\nOnly the second fits.\n\\boxed{B}", "B"),
    ("I pick C. Option A fails because the line falls.", "C"),
    ("Answer: A. No, wrong axis. Answer: D", "D"),
    ("A triangle has three sides, so the answer is (C).", "C"),
    ("The answer is clearly E, since the rows double.", "E"),
    ("**Answer:** 18", "C"),
    ("Answer: [A]", "A"),
    ("The answer is difficult to tell from this picture.", "-"),
    ("(A) looks likely</think>C", "C"),
    ("<think>(A) looks likely", "-"),
    ("too blurry", "-"),
    ("B", "B"),
)
def test_faults_reported_against_other_extractors(reply, letter):
    assert read(reply) == letter


@pytest.mark.parametrize(
    "reply",
    [
        "B.",
        "b",
        "(b)",
        " (B) 15",
        "B) 15",
        "B: 15",
        "B - 15",
        "B (15)",
        "15",
        "15.0",
        "**B**",
        "Option B",
        "answer: b",
        "ANSWER: B",
        "Answer - B",
        "**Answer**: B",
        "**Answer: B**",
        "**Answer:**\n\nB. 15",
        "**Answer:** Option (B): 15",
        "**Answer:** x = 15",
        "**Answer:** The length of AB is 15 cm.",
        "**Answer:** 12 + 3 = 15",
        "**Answer:** 15 (option B)",
        "### Final Answer\n**B**",
        "The answer is: $15$.",
        "The answer to this question is B.",
        "The correct option letter is B.",
        '{"answer": "B"}',
        "\\boxed{\\text{B}}",
        "\\[\n\\boxed{\\textbf{(B) }15}\n\\]",
        "$\\boxed{15^\\circ}$",
        "<think>Answer: A</think>\n<answer>B</answer>",
        "<answer>\n15\n</answer>",
        "[THINK]Answer: A[/THINK]B",
        "<|begin_of_box|>B<|end_of_box|>",
        "B<|im_end|>",
        "<s> B</s>",
        "答案：B",
        "所以答案是（B）。",
        "故选B。",
        "因此，x的值为15。",
        "B is correct.",
        "Answer: ✅ B",
        "Answer: the second option",
        "Answer: C = 15",
        "Select B",
        "Answer: B. My earlier answer was A.",
        "If we add 12 and 3 the answer is 15.",
        "**Answer:** To find x, start from 12.\nAdd three.\nTherefore x = 15.",
        "So x = 15.\n\n**Answer:**",
        "Answer: B. Actually, option C ignores the last row.",
        "Answer: B. Wait, no other option fits.",
        "I first thought the answer is A, but it is B.",
        "B. 15\n\nExplanation:\nA. 12 misses a row\nC. 18 counts twice",
        "I think it's B.",
        "I'll go with B.",
        "It is not A but (B).",
        "It is 15, not 12.",
        "Not A. Not C. So B.",
        "Adding 12 and 3 gives 15.",
        "Let's count the rows.\n\nB",
        "The sum is 15, which corresponds to option B.",
        "The answer is not A, it is B.",
        "The answer is B, not A.",
        "Answer: B, and C is too large.",
        "Answer: B\nC. 18 is too large.",
        "Answer: B\r\n\r\nExplanation: option A ignores the last row, and 18 counts it twice.",
        "The answer is B. If the answer is C, the rows would differ.",
        "The answer is B. This answer is based on the chart.",
        "The answer is A. Wait, that is wrong. It should be B.",
        "Answer: A. Actually, option B is correct.",
        "The answer is 14.9. The closest is (B).",
        "(A) 12: too small\n(B) 15: this fits\n(C) 18: too large\nSo (B).",
        "(A) is wrong.\n(B) is correct.\n(C) is wrong.",
        "(A) 12\n(B) 15\n(C) 18\n\n(B) 15",
        "B\n\nThe first row has 12 and the second has 18.",
        "The rows double, and $\\boxed{B}$.",
        "The first row has 12, \\boxed{B}",
        "Answer: A. Now count the floor \\boxed{B}",
        "Options: (A) 12 (B) 15 (C) 18\nThe rows double.\n(B) 15",
        "Point A lies on BC, and angle C is the right angle. Therefore AB = 15.",
    ],
)
def test_ways_to_say_b(reply):
    assert read(reply) == "B"


@pytest.mark.parametrize(
    "reply",
    [
        "",
        " \n",
        "**Answer:**",
        "Answer: F",
        "Answer: 17",
        "Answer: 150",
        "Answer: 1.5",
        "Answer: -15",
        "Answer: 15/2",
        "Answer: 15x",
        "Answer: 15²",
        "Answer: (15, 7)",
        "Options: A, B, C, D",
        "Step 2: Analyze the given options\n- (A)",
        "Answer: A\nB\nC\nD",
        "A cube has 12 edges and we need to",
        "So option A gives 7, which is too few. Next we",
        "The answer could be A, but it could also be C.",
        "Answer: 15\\sqrt{2}",
        "Answer: A or B",
        "Answer: A, C",
        "Answer: 12 or 15",
        "Answer: (B) 18",
        "\\boxed{A} or \\boxed{B}",
        "\\boxed{A}, and \\boxed{B}",
        "\\boxed{12}, \\boxed{15}",
        "(A) 12 is not the sum. So we try the other options (D) 21.\n(B) 15",
        "(A) 12 is not the sum. (B) 15",
        "(A) 12 is not it.\n(B) 15 is not it.\n(C) 18 is not.\nThus the options (D) 21.\n(B) 15",
        "The sum: (A) 12 is not it. We have options (D) 21.\n(B) 15",
        "Answer: None of the above",
        "Answer: A. Answer: 17",
        "Answer: A. No, wrong axis.",
        "It is either (A) or (B).",
        "It is A or B.",
        "The answer is not A.",
        "I don't think the answer is A.",
        "Is the answer B?",
        "Option A is incorrect.",
        "It lies between 12 and 15.",
        "A triangle has three sides.",
        "A right angle is marked at B.",
        "Angle B is the right angle.",
        "The line passes through point C.",
        "P(A) is small.",
        "(A) 12 (B) 15 (C) 18",
        "A. 12\nB. 15\nC.",
        "Answer: A. 12\nB. 15\nC. 18",
        "Let's go through them.\n(A) 12: too small.\n(B) 15: this would need",
        "We add the rows. Now let's check option B",
        "The first side is 12. The second side is found by",
        "The first side is 12. Doubling it gives 25.",
        "We choose A and B as the base. Then the height",
        "Answer: B</think>",
        "<think>a</think>B<think>or perhaps",
    ],
)
def test_replies_that_commit_to_nothing(reply):
    assert read(reply) == "-"


@cases(
    ("(A) oak (B) elm (C) ash\nThe leaves are lobed.\nFinal: **A**", "A"),
    ("Elm.", "B"),
    ("Answer: A tall elm", "B"),
    ("Answer: A because it is lobed", "A"),
    ("This is an elm, not an oak.", "B"),
    ("It looks like an elm rather than an ash.", "B"),
    ("The oak has lobes. The ash has leaflets. Therefore, this is an elm.", "B"),
    ("A cloak and a helmet.", "-"),
    ("It could be oak or elm.", "-"),
    ("1. Oak: lobed leaves.\n2. Elm: toothed leaves.", "-"),
    ("I cannot tell whether it is an oak.", "-"),
)
def test_words(reply, letter):
    assert read(reply, TREES) == letter


@cases(
    ("Yes.", "A"),
    ("No, there are 3.", "B"),
    ("Yes, there is no gap.", "A"),
    ("**Answer:** No", "B"),
    ("The answer is no because they differ.", "B"),
    ("The bars are equal. So, yes.", "A"),
    ("There is no image.", "-"),
    ("No image was given.", "-"),
    ("Answer: yes or no", "-"),
)
def test_yes_and_no(reply, letter):
    assert read(reply, YES_NO) == letter


@cases(
    ("Answer: I", "I"),
    ("The answer is I because it fits.", "I"),
    ("Answer: I think it is C.", "C"),
    ("Answer: I cannot tell.", "-"),
    ("I'm sorry, I can't help with that.", "-"),
)
def test_the_pronoun_is_not_the_ninth_marker(reply, letter):
    assert read(reply, TEN) == letter


@pytest.mark.parametrize(
    ("options", "reply", "letter"),
    [
        (["1", "12", "1.5", "-1"], "Answer: 1.", "A"),
        (["1", "12", "1.5", "-1"], "Answer: 12", "B"),
        (["1", "12", "1.5", "-1"], "Answer: 1.50", "C"),
        (["1", "12", "1.5", "-1"], "Answer: −1", "D"),
        (["1", "2", "3"], "There are three cubes.", "C"),
        (["1", "2", "3"], "The answer is the one on the left.", "-"),
        (["1", "2", "3"], "**Answer:**\n1. Count the rows.\n2. Count the", "-"),
        (["$1,200", "$12,000"], "Answer: 12000", "B"),
        (["6cm", "7cm"], "Answer: 7", "B"),
        (["6cm", "7cm"], "Answer: 7 km", "-"),
        (["6 cm", "6 m"], "Answer: 6 m", "B"),
        (["6 cm", "6 m"], "Answer: 6", "-"),
        (["$4 \\mathrm{~cm}^{2}$", "$8 \\mathrm{~cm}^{2}$"], "The area is 8 cm².", "B"),
        (["30°", "45°"], "The angle is 45 degrees.", "B"),
        (["$\\frac{1}{2}$", "$\\frac{1}{4}$"], "\\boxed{\\dfrac14}", "B"),
        (["$\\frac{1}{2}$", "$\\frac{1}{4}$"], "Answer: 0.25", "B"),
        (["2", "2√{3}", "3"], "Answer: $2\\sqrt{3}$", "B"),
        (["2", "2*\\sqrt{3}", "3"], "Answer: 2√3", "B"),
        (["\\frac{1}{7}", "-\\frac{1}{7}"], "Answer: -1/7", "B"),
        (["3.2", "3.20"], "Answer: 3.20", "B"),
        (["s", "s*"], "Answer: s*", "-"),
        (["oak", "neither; they are equal"], "Answer: Neither", "B"),
        (["3", "3π"], "Answer: 3\\pi", "B"),
        (["quarter", "quarter to"], "It is quarter to eight.", "B"),
        (["increase", "not increase"], "It will not increase.", "B"),
        (["oak", "None of the above"], "Answer: None of the above", "B"),
        (["None", "Four", "Six"], "Answer: None", "A"),
        (["left", "right"], "The right answer is left.", "A"),
        (["Correct", "Incorrect"], "The correct answer is Incorrect.", "B"),
        (["<", ">", "="], "Answer: >", "B"),
        (["C", "Co", "CO"], "Answer: CO", "C"),
        (["AA", "Aa", "aa"], "Answer: Aa", "B"),
        (["AA", "Aa", "aa"], "Answer: aa", "C"),
        (["Staph aureus", "E. coli"], "Answer: E. coli", "B"),
        (["A dog runs.", "A cat sleeps."], "Answer: A cat sleeps.", "B"),
        (["oak", "elm", "Both A and B"], "Answer: Both A and B", "C"),
        (["5", "7", "7", "9"], "Answer: 7", "B"),
        (["5", "7", "7", "9"], "Answer: C", "C"),
        (["5", "7", "7", "9"], "Answer: (C) 7", "C"),
        ([5, 7.5], "Answer: 7.5", "B"),
    ],
)
def test_option_texts(options, reply, letter):
    assert read(reply, options) == letter


@pytest.mark.parametrize(
    ("options", "reply", "lettered", "unlettered"),
    [
        (list("ABCDE"), "C", "C", "C"),
        (list("DGCA"), "A", "A", "D"),
        (list("DGCA"), "Answer: B", "B", "-"),
        (list("DGCA"), "Answer: G", "B", "B"),
        (list("DGCA"), "(B) G", "B", "B"),
        (list("DGCA"), "Answer: (A) D", "A", "A"),
        (list("DGCA"), "The nucleus is labeled D.", "-", "A"),
        (list("raem"), "a", "B", "B"),
        (list("raem"), "The answer is a.", "B", "B"),
        (list("raem"), "Answer: m because it is round", "D", "D"),
        (list("raem"), "Answer: A", "A", "B"),
        (list("raem"), "It is a cell.", "-", "-"),
        (["(c)", "(a)", "(b)"], "Answer: (a)", "B", "B"),
        (["Solution B", "neither", "Solution A"], "Answer: A", "A", "C"),
        (["Solution B", "neither", "Solution A"], "Answer: solution A", "C", "C"),
        (["Solution B", "neither", "Solution A"], "Answer: C", "C", "-"),
        (["A and C", "A and B"], "Answer: A and B", "B", "B"),
        (TREES, "Answer: B", "B", "B"),
        (TREES, "Answer: (A) elm", "-", "B"),
    ],
)
def test_letters_with_and_without_markers(options, reply, lettered, unlettered):
    assert read(reply, options) == lettered
    assert read(reply, options, lettered=False) == unlettered
